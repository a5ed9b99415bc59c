// Does some work, then waits for a kernel that runs for many seconds. There to be killed.
#include "case.cuh"

int main() {
  float* state = nullptr;
  CHECK(cudaMalloc(&state, 4096));
  for (int step = 0; step < 100; ++step) {
    damp<<<1, 32>>>(state);
    CHECK(cudaStreamSynchronize(nullptr));
  }
  advance<<<1, 32>>>(state, 2000000000);
  std::puts("waiting");
  std::fflush(stdout);
  CHECK(cudaDeviceSynchronize());
}
