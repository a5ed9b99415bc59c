// Every form of launch, each adding to a counter on the device: the kernel count that a trace must match.
#include <cuda.h>

#include <thread>

#include "case.cuh"

struct Nested {
  int padding;
  unsigned* counter;
};

__global__ void count_one(unsigned* counter) { atomicAdd(counter, 1); }
__global__ void count_nested(int /*unused*/, Nested nested) { atomicAdd(nested.counter, 1); }

void launch_through_runtime(unsigned* counter) {
  void* arguments[] = {&counter};
  count_one<<<1, 1>>>(counter);
  count_nested<<<1, 1>>>(0, {0, counter});
  CHECK(cudaLaunchKernel(reinterpret_cast<void*>(count_one), 1, 1, arguments, 0, cudaStreamPerThread));
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(count_one), 1, 1, arguments));
  cudaLaunchConfig_t config{};
  config.gridDim = config.blockDim = 1;
  CHECK(cudaLaunchKernelEx(&config, count_one, counter));
}

void launch_through_driver(unsigned* counter) {
  CUfunction function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(count_one)));
  void* arguments[] = {&counter};
  size_t size = sizeof counter;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &counter, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  const CUlaunchConfig config{1, 1, 1, 1, 1, 1};
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, extra));
  CHECK(cuLaunchKernelEx(&config, function, arguments, nullptr));
  CHECK(cuLaunchCooperativeKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments));
  // Refused, and must stay merely refused when traced.
  CHECK(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) == CUDA_SUCCESS);
}

void replay_graph(unsigned* counter, int replays) {
  cudaStream_t stream = nullptr;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamCreate(&stream));
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 3; ++node) count_one<<<1, 1, 0, stream>>>(counter);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int replay = 0; replay < replays; ++replay) CHECK(cudaGraphLaunch(executable, stream));
}

int main(int argc, char** argv) {
  if (argument(argc, argv, 1, "") == "driver-first") CHECK(cuInit(0));
  unsigned* counters = nullptr;
  CHECK(cudaMalloc(&counters, 256));
  CHECK(cudaMemset(counters, 0, 256));
  CHECK(cudaDeviceSynchronize());
  // Four bytes in, so that every launch has a pointer to report.
  const auto launch_all = [counters] {
    for (int round = 0; round < 100; ++round) {
      launch_through_runtime(counters + 1);
      launch_through_driver(counters + 1);
    }
  };
  std::thread other(launch_all);
  launch_all();
  other.join();
  replay_graph(counters + 2, 50);
  CHECK(cudaDeviceSynchronize());
  unsigned counts[3] = {};
  CHECK(cudaMemcpy(counts, counters, sizeof counts, cudaMemcpyDeviceToHost));
  tell("kernels", counts[1]);
  tell("graph_kernels", counts[2]);
  tell("graphs", 50);
}
