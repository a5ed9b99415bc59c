// timed_steps STEPS HOST_US KERNEL_US...: each step works on the host, launches those kernels, and waits.
#include "own_timings.h"
#include "timed_gpu.h"

int main(int argc, char** argv) {
  const TimedGpu gpu;
  const int steps = std::stoi(argv[1]);
  const int64_t start = now_ns();
  for (int step = 0; step < steps; ++step) {
    spin_until(now_ns() + 1000 * std::stol(argv[2]));
    for (int index = 3; index < argc; ++index) REQUIRE(gpu.spin(std::stoi(argv[index])) == CUDA_SUCCESS);
    REQUIRE(Gpu::wait() == CUDA_SUCCESS);
  }
  std::printf("step_us=%.2f\n", static_cast<double>(now_ns() - start) / steps / 1000);
}
