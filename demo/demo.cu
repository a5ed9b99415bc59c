// An ordinary CUDA program with three troubles. It knows nothing of coldtrace.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr size_t kRows = 1 << 22;  // of 128 bytes: eight float4s
constexpr size_t kTableBytes = kRows * 128;

__global__ void gather(float4* out, const float4* in) {
  const size_t index = blockIdx.x * size_t{blockDim.x} + threadIdx.x;
  const size_t row = index / 8;
  out[row * 40503 % kRows * 8 + index % 8] = in[row * 2654435761 % kRows * 8 + index % 8];
}

__global__ void filter(float* state) {
  float value = state[threadIdx.x];
  for (int round = 0; round < 100000; ++round) value = value * 0.999F + 0.001F;
  state[threadIdx.x] = value;
}

void check(cudaError_t result) {
  if (result == cudaSuccess) return;
  std::fprintf(stderr, "demo: %s\n", cudaGetErrorString(result));
  std::exit(1);
}

void shuffle_tables(char* arena) {
  for (int round = 0; round < 40; ++round) {
    // Trouble 2: every other table gets a 16-byte header, which pushes its rows off their cache lines.
    const size_t header = round % 2 == 0 ? 0 : 16;
    auto* in = reinterpret_cast<float4*>(arena + header);
    auto* out = reinterpret_cast<float4*>(arena + kTableBytes + 256 + header);
    gather<<<kRows * 8 / 256, 256>>>(out, in);
    check(cudaDeviceSynchronize());
  }
}

void control_loop(float* state) {
  const Clock::time_point end = Clock::now() + 2400ms;
  Clock::time_point next_log = Clock::now() + 250ms;
  while (Clock::now() < end) {
    filter<<<1, 32>>>(state);
    if (Clock::now() >= next_log) {
      // Trouble 3: four times a second, a slow log write holds up the loop.
      std::this_thread::sleep_for(13ms);
      next_log += 250ms;
    }
    check(cudaDeviceSynchronize());
  }
}

int main() {
  // Trouble 1: the first call starts the driver and creates the context.
  char* arena = nullptr;
  check(cudaMalloc(&arena, 2 * kTableBytes + 512));
  check(cudaMemset(arena, 0, 2 * kTableBytes + 512));
  shuffle_tables(arena);
  control_loop(reinterpret_cast<float*>(arena));
  check(cudaFree(arena));
  std::puts("demo: done");
}
