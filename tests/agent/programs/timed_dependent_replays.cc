// Graph replays in a stream that uses programmatic dependent launch. The two kernels are inside one graph,
// and then on either side of a graph's start and of its end.
#include <functional>
#include <vector>

#include "timed_gpu.h"

int main() {
  const TimedGpu gpu;
  CUstream stream = TimedGpu::new_stream();
  Rendezvous kernels(gpu, true);
  kernels.meet(stream, stream, true);

  using Work = std::function<void()>;
  const auto replay_of = [stream](const Work& work) -> Work {
    CUgraph graph = nullptr;
    CUgraphExec executable = nullptr;
    REQUIRE(DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
    work();
    REQUIRE(DRIVER(cuStreamEndCapture)(stream, &graph) == CUDA_SUCCESS);
    REQUIRE(DRIVER(cuGraphInstantiateWithFlags)(&executable, graph, 0) == CUDA_SUCCESS);
    return [=] { REQUIRE(DRIVER(cuGraphLaunch)(executable, stream) == CUDA_SUCCESS); };
  };
  const Work first = [&] { kernels.launch_first(stream); };
  const Work second = [&] { kernels.launch_second(stream, true); };
  const Work both = [&] { first(), second(); };
  for (const std::vector<Work>& order :
       {std::vector{replay_of(both)}, {first, replay_of(second)}, {replay_of(first), second}}) {
    kernels.reset();
    for (int round = 0; round < 200; ++round) {
      REQUIRE(DRIVER(cuMemsetD8)(kernels.words, 0, 4) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
      for (const Work& work : order) work();
      REQUIRE(DRIVER(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
    }
    kernels.print_misses();
  }
}
