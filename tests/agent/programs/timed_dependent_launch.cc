// Two kernels in one stream that overlap by programmatic dependent launch, and a plain loop in another.
#include "timed_gpu.h"

int main() {
  TimedGpu gpu;
  CUstream stream = TimedGpu::new_stream();
  Rendezvous kernels(gpu, true);
  for (int round = 0; round < 10 + 600; ++round) {
    if (round == 10) kernels.reset();
    kernels.meet(stream, stream, true);
  }
  kernels.print_misses();
  gpu.load(kSpinCode);
  gpu.spin_often();
}
