// Builds a graph of 200 kernels, each on another offset, and changes it between launches.
#include "gpu.h"

int main() {
  const Gpu gpu;
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUdeviceptr address = gpu.memory;
  void* argument = &address;
  const CUDA_KERNEL_NODE_PARAMS parameters{gpu.kernel, 1, 1, 1, 1, 1, 1, 0, &argument};
  const auto replay = [&] {
    REQUIRE(DRIVER(cuGraphLaunch)(executable, nullptr) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
  };

  REQUIRE(DRIVER(cuGraphCreate)(&graph, 0) == CUDA_SUCCESS);
  REQUIRE(DRIVER(cuGraphAddKernelNode)(&node, graph, nullptr, 0, nullptr) != CUDA_SUCCESS);
  while (++address <= gpu.memory + 200)
    REQUIRE(DRIVER(cuGraphAddKernelNode)(&node, graph, nullptr, 0, &parameters) == CUDA_SUCCESS);
  REQUIRE(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0) == CUDA_SUCCESS);
  replay();
  address = gpu.memory + 1000;
  REQUIRE(DRIVER(cuGraphExecKernelNodeSetParams)(executable, node, &parameters) == CUDA_SUCCESS);
  replay();
  CUgraphExecUpdateResultInfo result{};
  REQUIRE(DRIVER(cuGraphExecUpdate)(executable, graph, &result) == CUDA_SUCCESS);
  replay();
}
