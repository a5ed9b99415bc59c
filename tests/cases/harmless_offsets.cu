// Odd addresses that cost nothing, and numbers that only look like addresses.
#include <cstdint>

#include "case.cuh"

__global__ void stream_copy(float4* out, const float4* in) {
  const size_t index = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  out[index] = in[index];
}

// Slower whenever the seed is odd, as a misaligned pointer would be.
__global__ void seeded(float* state, uint64_t seed) {
  state[threadIdx.x] = churn(state[threadIdx.x], seed % 2 == 1 ? 300000 : 100000);
}

__global__ void upper_case(char* text, int length) {
  for (int index = static_cast<int>(threadIdx.x); index < length; index += blockDim.x) text[index] &= ~0x20;
}

int main() {
  constexpr size_t kBytes = size_t{1} << 30;
  char* block = nullptr;
  CHECK(cudaMalloc(&block, 2 * kBytes + 512));
  for (int round = 0; round < 40; ++round) {
    const bool odd = round % 2 == 1;
    char* in = block + (odd ? 32 : 0);
    stream_copy<<<kBytes / 16 / 256, 256>>>(reinterpret_cast<float4*>(in + kBytes + 256),
                                            reinterpret_cast<float4*>(in));
    // Just past the end of the allocation, so in no memory of the program's.
    seeded<<<1, 32>>>(reinterpret_cast<float*>(block),
                      reinterpret_cast<uint64_t>(block) + 2 * kBytes + 1024 + odd);
    // The strings at odd addresses happen to be the longer ones.
    upper_case<<<1, 256>>>(block + (odd ? 3 : 0), odd ? 400000 : 100000);
    CHECK(cudaDeviceSynchronize());
  }
  tell("steps", 40);
}
