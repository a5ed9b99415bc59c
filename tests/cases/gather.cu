// A gather of 128-byte rows, on pointers carved from one large block at several offsets.
#include "case.cuh"

constexpr size_t kRows = 1 << 23;

__global__ void gather_rows(float4* out, const float4* in, size_t rows) {
  const size_t index = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  const size_t row = index / 8;
  out[row * 40503 % rows * 8 + index % 8] = in[row * 2654435761 % rows * 8 + index % 8];
}

int main() {
  char* block = nullptr;
  CHECK(cudaMalloc(&block, size_t{7} << 30));
  const std::vector<size_t> offsets = {0, 16, 32, 64, 128};
  std::vector<std::vector<double>> times(offsets.size());
  for (int round = 0; round < 12; ++round) {
    for (size_t index = 0; index < offsets.size(); ++index) {
      auto* in = reinterpret_cast<float4*>(block + offsets[index]);
      auto* out = reinterpret_cast<float4*>(block + (size_t{3} << 30) + offsets[index]);
      const double start = now_ms();
      gather_rows<<<kRows * 8 / 256, 256>>>(out, in, kRows);
      CHECK(cudaDeviceSynchronize());
      times[index].push_back(now_ms() - start);
    }
  }
  tell("line", __LINE__ - 5);
  for (size_t index = 1; index < offsets.size(); ++index) {
    tell("slowdown_" + std::to_string(offsets[index]), median(times[index]) / median(times[0]));
  }
}
