// Ends a stream, a thread, a forked child and the context, each with samples unread, and then goes on.
#include <thread>

#include "timed_gpu.h"

int main() {
  for (int round = 0; round < 3; ++round) {
    const TimedGpu gpu;
    CUstream stream = TimedGpu::new_stream();
    gpu.spin_often(stream);
    REQUIRE(DRIVER(cuStreamDestroy)(stream) == CUDA_SUCCESS);
    std::thread([&] { gpu.enter(), gpu.spin_often(); }).join();
    const pid_t child = fork();
    if (child == 0) _exit(0);
    REQUIRE(exits_cleanly(child));
    gpu.spin_often();
    REQUIRE(DRIVER(cuDevicePrimaryCtxReset)(0) == CUDA_SUCCESS);
  }
  std::puts("done");
}
