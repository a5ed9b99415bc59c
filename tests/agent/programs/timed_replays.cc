// timed_replays STEPS HOST_US: each step works on the host, replays a graph of four 100 µs kernels, and
// waits.
#include "own_timings.h"
#include "timed_gpu.h"

int main(int /*argc*/, char** argv) {
  TimedGpu gpu;
  void* argument = &gpu.memory;
  const CUDA_KERNEL_NODE_PARAMS kernel{gpu.kernel, 100, 1, 1, 1, 1, 1, 0, &argument};
  CUgraph graph = nullptr;
  CUgraphNode last = nullptr;
  REQUIRE(DRIVER(cuGraphCreate)(&graph, 0) == CUDA_SUCCESS);
  for (int count = 0; count < 4; ++count) {
    CUgraphNode before = last;
    REQUIRE(DRIVER(cuGraphAddKernelNode)(&last, graph, &before, count > 0 ? 1 : 0, &kernel) == CUDA_SUCCESS);
  }
  CUgraphExec executable = nullptr;
  REQUIRE(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0) == CUDA_SUCCESS);
  for (int step = 0; step < std::stoi(argv[1]); ++step) {
    spin_until(now_ns() + 1000 * std::stol(argv[2]));
    REQUIRE(DRIVER(cuGraphLaunch)(executable, nullptr) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
  }
}
