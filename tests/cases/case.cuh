// Shared by the case programs. Each prints what it measured itself as `name=value` lines, which the
// tests hold against the report.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#define CHECK(call)                                                                          \
  do {                                                                                       \
    if (const int result_ = (call); result_ != 0) {                                          \
      std::fprintf(stderr, "%s:%d: %s gave error %d\n", __FILE__, __LINE__, #call, result_); \
      std::exit(1);                                                                          \
    }                                                                                        \
  } while (false)

inline double now_ms() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

inline void busy_for(double milliseconds) {
  const double end = now_ms() + milliseconds;
  while (now_ms() < end) {
  }
}

// Stands for a program's imports and reading of input, behind which a plan can work.
inline void start_on_host() {
  if (const char* milliseconds = std::getenv("HOST_START_MS")) busy_for(std::atof(milliseconds));
}

inline double median(std::vector<double> values) {
  std::nth_element(values.begin(), values.begin() + values.size() / 2, values.end());
  return values[values.size() / 2];
}

inline void tell(const std::string& name, double value) { std::printf("%s=%.6f\n", name.c_str(), value); }

inline std::string argument(int argc, char** argv, int index, const char* fallback) {
  return index < argc ? argv[index] : fallback;
}

// About 2 ns a round on a 2 GHz GPU.
__device__ inline float churn(float value, int rounds) {
  for (int round = 0; round < rounds; ++round) value = value * 0.999F + 0.001F;
  return value;
}

static __global__ void advance(float* state, int rounds) {
  state[threadIdx.x] = churn(state[threadIdx.x], rounds);
}

static __global__ void damp(float* state) { state[threadIdx.x] *= 0.5F; }

inline cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

// The step figures that the scoreboard needs. The first steps are left out, since they may be cold.
inline void tell_step_figures(std::vector<double> times) {
  constexpr size_t kColdSteps = 10;
  if (times.size() <= kColdSteps) return;
  times.erase(times.begin(), times.begin() + kColdSteps);
  const double usual = median(times);
  double all = 0;
  double stalled = 0;
  for (const double time : times) {
    all += time;
    if (time > usual + 0.2) stalled += time - usual;
  }
  tell("mean_ms", all / times.size());
  tell("worst_ms", *std::max_element(times.begin(), times.end()));
  tell("stalled_ms", stalled);
}
