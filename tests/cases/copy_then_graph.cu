// Launches a graph after a device-to-device copy and a pause, in which the agent flushes CUPTI.
#include <unistd.h>

#include "case.cuh"

int main() {
  constexpr int kGraphs = 3;
  float* state = nullptr;
  CHECK(cudaMalloc(&state, 4096));
  cudaStream_t stream = new_stream();
  for (int round = 0; round < kGraphs; ++round) {
    for (int copy = 0; copy < 8; ++copy)
      CHECK(cudaMemcpyAsync(state, state + 64, 4, cudaMemcpyDeviceToDevice, stream));
    CHECK(cudaDeviceSynchronize());
    usleep(300'000);

    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    damp<<<1, 32, 0, stream>>>(state);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cudaGraphLaunch(executable, stream));
    CHECK(cudaStreamSynchronize(stream));
  }
  tell("graphs", kGraphs);
}
