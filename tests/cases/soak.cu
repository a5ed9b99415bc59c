// Replays a graph of kernels, copies and memsets until so many kernels have run, and tells its memory after
// each tenth of them: soak KERNELS
#include <unistd.h>

#include <fstream>

#include "case.cuh"

namespace {

constexpr int kKernelsInGraph = 200;

double resident_megabytes() {
  long size = 0;
  long resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return static_cast<double>(resident * sysconf(_SC_PAGESIZE)) / 1e6;
}

cudaGraphExec_t capture(cudaStream_t stream, float* state) {
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int kernel = 0; kernel < kKernelsInGraph; ++kernel) {
    if (kernel % 50 == 0) CHECK(cudaMemsetAsync(state, 0, 128, stream));
    damp<<<1, 32, 0, stream>>>(state);
    if (kernel % 50 == 49) CHECK(cudaMemcpyAsync(state + 512, state, 128, cudaMemcpyDeviceToDevice, stream));
  }
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiateWithFlags(&executable, graph, 0));
  return executable;
}

}  // namespace

int main(int argc, char** argv) {
  const long replays_in_tenth = std::stol(argument(argc, argv, 1, "32000000")) / kKernelsInGraph / 10;
  float* state = nullptr;
  cudaStream_t stream = nullptr;
  CHECK(cudaMalloc(&state, 4096));
  CHECK(cudaStreamCreate(&stream));
  cudaGraphExec_t graph = capture(stream, state);
  const double start = now_ms();
  for (int tenth = 1; tenth <= 10; ++tenth) {
    for (long replay = 0; replay < replays_in_tenth; ++replay) {
      CHECK(cudaGraphLaunch(graph, stream));
      CHECK(cudaStreamSynchronize(stream));
    }
    size_t free = 0;
    size_t total = 0;
    CHECK(cudaMemGetInfo(&free, &total));
    tell("host_mb_" + std::to_string(tenth), resident_megabytes());
    tell("gpu_mb_" + std::to_string(tenth), static_cast<double>(total - free) / 1e6);
  }
  tell("loop_ms", now_ms() - start);
  tell("replays", 10.0 * replays_in_tenth);
  tell("kernels", 10.0 * replays_in_tenth * kKernelsInGraph);
}
