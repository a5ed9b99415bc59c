// A kernel that takes the driver a while to compile. It is built with machine code, and as PTX alone.
#include "pair.cuh"

__global__ void series(float* state) {
  float value = state[threadIdx.x];
#pragma unroll
  for (int term = 1; term <= 96; ++term) value = sinf(value + term) + cosf(value * term);
  state[threadIdx.x] = value;
}

double first_launch(bool /*fixed*/) {
  float* state = zeroed<float>(32);
  for (int step = 0; step < 100; ++step) {
    timed([&] {
      series<<<1, 32>>>(state);
      CHECK(cudaDeviceSynchronize());
    });
  }
  return first_of(state);
}

int main(int argc, char** argv) { return run_scenario(argc, argv, {{"launch", first_launch}}); }
