// timed_streams MADE USED STRIDE: kernels in different streams that must run at the same time.
#include <vector>

#include "timed_gpu.h"

int main(int /*argc*/, char** argv) {
  const Gpu gpu;
  std::vector<CUstream> streams(std::stoi(argv[1]));
  for (CUstream& stream : streams) stream = TimedGpu::new_stream();
  const size_t used = std::stoi(argv[2]);
  const size_t stride = std::stoi(argv[3]);
  Rendezvous kernels(gpu, false);
  // The first rounds load the kernels, which makes one wait for the other.
  for (size_t round = 0; round < 10 + 600; ++round) {
    if (round == 10) kernels.reset();
    kernels.meet(streams.at(round % used * stride), streams.at((round + 1) % used * stride), false);
  }
  kernels.print_misses();
}
