// A kernel's first launch while a 100 ms kernel runs on another stream, and a second thread keeps
// stepping: busy_device small|big-stack [stack=BYTES] [load]
#include <atomic>
#include <thread>

#include "case.cuh"

__global__ void linger(long long nanoseconds) {
  const auto clock = [] {
    long long time = 0;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
  };
  for (const long long start = clock(); clock() - start < nanoseconds;) {
  }
}

__global__ void newcomer(float* state, int index) { state[index] += 1; }

__global__ void deep_newcomer(float* state, int index) {
  volatile float scratch[8192];
  for (int slot = 0; slot < 8192; slot += 1024) scratch[slot + index] = state[0];
  state[index] = scratch[index];
}

double step(float* state, cudaStream_t stream) {
  const double start = now_ms();
  advance<<<1, 32, 0, stream>>>(state, 50000);
  CHECK(cudaStreamSynchronize(stream));
  return now_ms() - start;
}

int main(int argc, char** argv) {
  start_on_host();
  auto* const kernel = argument(argc, argv, 1, "small") == "small" ? newcomer : deep_newcomer;
  float* state = nullptr;
  CHECK(cudaMalloc(&state, 4096));
  for (int index = 2; index < argc; ++index) {
    const std::string fix = argv[index];
    cudaFuncAttributes attributes{};
    if (fix == "load") CHECK(cudaFuncGetAttributes(&attributes, kernel));
    if (fix.rfind("stack=", 0) == 0) CHECK(cudaDeviceSetLimit(cudaLimitStackSize, std::stoul(fix.substr(6))));
  }
  cudaStream_t background = new_stream();
  cudaStream_t own = new_stream();
  cudaStream_t others = new_stream();
  linger<<<1, 1, 0, background>>>(1000);
  step(state, own);

  std::atomic<bool> done{false};
  double victim_ms = 0;
  std::thread bystander([&] {
    while (!done) victim_ms = std::max(victim_ms, step(state + 64, others));
  });
  for (int warm = 0; warm < 200; ++warm) step(state, own);

  std::vector<double> times;
  for (int round = 0; round < 3; ++round) {
    linger<<<1, 1, 0, background>>>(100'000'000);
    const double start = now_ms();
    kernel<<<1, 1, 0, own>>>(state, 0);
    if (round == 0) tell("line", __LINE__ - 1);
    if (round == 0) tell("launch_ms", now_ms() - start);
    CHECK(cudaStreamSynchronize(own));
    times.push_back(now_ms() - start);
    CHECK(cudaStreamSynchronize(background));
  }
  done = true;
  bystander.join();
  tell("first_ms", times[0]);
  tell("later_ms", times[2]);
  tell("victim_ms", victim_ms);
}
