// Captures a stream that has been sampled, in the strictest mode, while another thread launches too.
#include <thread>

#include "timed_gpu.h"

int main() {
  const TimedGpu gpu;
  CUstream stream = TimedGpu::new_stream();
  CUstream beside = TimedGpu::new_stream();
  for (unsigned round = 0; round < 10; ++round) {
    gpu.spin_often(stream);
    REQUIRE(DRIVER(cuStreamBeginCapture)(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
    const auto launch_new_grids = [&](CUstream into) {
      gpu.enter();
      for (unsigned launch = 0; launch < 200; ++launch) REQUIRE(gpu.spin(20 + launch, into) == CUDA_SUCCESS);
    };
    std::thread(launch_new_grids, beside).join();
    launch_new_grids(stream);
    CUgraph graph = nullptr;
    size_t nodes = 0;
    REQUIRE(DRIVER(cuStreamEndCapture)(stream, &graph) == CUDA_SUCCESS);
    REQUIRE(DRIVER(cuGraphGetNodes)(graph, nullptr, &nodes) == CUDA_SUCCESS);
    std::printf("%zu nodes\n", nodes);
  }
}
