// Things that are slow the first time, in a process that is otherwise warm: first_use printf|graph
#include <nvtx3/nvToolsExt.h>

#include "case.cuh"

__global__ void complain(int count) {
  if (count > 0) printf("%d\n", count);
}

int main(int argc, char** argv) {
  start_on_host();
  const bool prints = argument(argc, argv, 1, "printf") == "printf";
  nvtxRangePushA("set-up");
  float* state = nullptr;
  cudaStream_t stream = nullptr;
  CHECK(cudaMalloc(&state, 4096));
  CHECK(cudaStreamCreate(&stream));
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < (prints ? 1 : 5000); ++node) advance<<<1, 32, 0, stream>>>(state, node % 2);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  for (int step = 0; step < 100; ++step) {
    advance<<<1, 32, 0, stream>>>(state, 0);
    CHECK(cudaStreamSynchronize(stream));
  }
  nvtxRangePop();

  nvtxRangePushA("serving");
  std::vector<double> times;
  for (int step = 0; step < 10; ++step) {
    const double start = now_ms();
    if (prints) {
      complain<<<1, 1, 0, stream>>>(0);
    } else {
      CHECK(cudaGraphLaunch(executable, stream));
    }
    times.push_back(now_ms() - start);
    if (step == 0) tell("line", __LINE__ - (prints ? 5 : 3));
    CHECK(cudaStreamSynchronize(stream));
  }
  nvtxRangePop();
  tell("first_ms", times[0] - median(times));
}
