// What the agent adds to the launches of launches.cu, in microseconds, but within one process.
#include "tests/bench/alternating.h"
#include "tests/bench/launch_switch.h"
#include "tests/cases/case.cuh"

__global__ void touch(float* left, float* right, int count) {
  if (count > 0) *left = *right;
}

int main() {
  float* memory = nullptr;
  CHECK(cudaMalloc(&memory, 4096));
  cudaStream_t stream = new_stream();
  const double added = added_by_wrapper([&](bool is_wrapped) {
    constexpr int kBurst = 200;
    through_wrapper = is_wrapped;
    const double start = now_ms();
    for (int launch = 0; launch < kBurst; ++launch) touch<<<1, 32, 0, stream>>>(memory, memory + 4, 0);
    const double time = (now_ms() - start) * 1000 / kBurst;
    CHECK(cudaStreamSynchronize(stream));
    return time;
  });
  CHECK(switch_was_used ? cudaSuccess : cudaErrorNotSupported);
  std::printf("three arguments, through the runtime=%f\n", added);
}
