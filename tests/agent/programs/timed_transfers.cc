// timed_transfers copy|fill STREAMS: a kernel waits for a word, which streams with no kernel write in turn.
#include <vector>

#include "timed_gpu.h"

int main(int /*argc*/, char** argv) {
  const Gpu gpu;
  const bool copies = std::string(argv[1]) == "copy";
  CUstream of_kernel = TimedGpu::new_stream();
  std::vector<CUstream> writers(std::stoi(argv[2]));
  for (CUstream& stream : writers) stream = TimedGpu::new_stream();
  Rendezvous kernels(gpu, false);
  // The first round in each stream sets it up.
  for (size_t round = 0; round < writers.size() + 600; ++round) {
    if (round == writers.size()) kernels.reset();
    CUstream writer = writers[round % writers.size()];
    ++kernels.round;
    kernels.launch_first(of_kernel);
    REQUIRE((copies ? DRIVER(cuMemcpyHtoDAsync)(kernels.words, &kernels.round, sizeof kernels.round, writer)
                    : DRIVER(cuMemsetD32Async)(kernels.words, kernels.round, 1, writer)) == CUDA_SUCCESS);
    for (CUstream stream : {of_kernel, writer}) REQUIRE(DRIVER(cuStreamSynchronize)(stream) == CUDA_SUCCESS);
  }
  kernels.print_misses();
}
