// Shared by the CUDA programs of the pairs. README.md gives their arguments and their output.
#pragma once

#include <time.h>

#include <functional>
#include <map>

#include "../../cases/case.cuh"

inline long long now_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}

inline std::vector<std::pair<long long, long long>> timed_steps;

inline void timed(const std::function<void()>& step) {
  const long long start = now_ns();
  step();
  timed_steps.emplace_back(start, now_ns());
}

// A parameter of the fix that the report printed.
inline long parameter(const std::string& name) {
  const char* value = std::getenv(("FIX_" + name).c_str());
  if (value == nullptr) std::exit(2);
  return std::atol(value);
}

template <typename Element>
Element* zeroed(size_t count) {
  Element* memory = nullptr;
  CHECK(cudaMalloc(&memory, count * sizeof(Element)));
  CHECK(cudaMemset(memory, 0, count * sizeof(Element)));
  CHECK(cudaDeviceSynchronize());
  return memory;
}

inline float first_of(const float* on_device) {
  float value = 0;
  CHECK(cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost));
  return value;
}

static __global__ void add(float* total, float amount) { total[threadIdx.x] += amount; }

// Two kernels and a wait, about 0.2 ms a step, warmed up. Each step adds to `total`, and so does the work
// that a fix changes, so the result differs if the fix loses any of it.
struct Loop {
  cudaStream_t stream;
  float* state = zeroed<float>(32);
  float* total = zeroed<float>(32);

  explicit Loop(cudaStream_t on = new_stream()) : stream(on) {
    for (int step = 0; step < 20; ++step) this->step();
  }
  void step() const {
    advance<<<1, 32, 0, stream>>>(state, 90'000);
    add<<<1, 32, 0, stream>>>(total, 1);
    CHECK(cudaStreamSynchronize(stream));
  }
  // `extra` comes first in each step, and gets its number.
  float run(int steps, const std::function<void(int)>& extra) const {
    for (int number = 1; number <= steps; ++number) {
      timed([&] {
        extra(number);
        step();
      });
    }
    return first_of(total);
  }
};

inline int run_scenario(int argc, char** argv, const std::map<std::string, double (*)(bool)>& scenarios) {
  const auto scenario = scenarios.find(argument(argc, argv, 1, ""));
  const std::string mode = argument(argc, argv, 2, "");
  if (scenario == scenarios.end() || (mode != "trouble" && mode != "fixed")) {
    std::fprintf(stderr, "usage: %s SCENARIO trouble|fixed\n", argv[0]);
    return 2;
  }
  timed_steps.reserve(100'000);
  const double result = scenario->second(mode == "fixed");
  std::printf("{\"result\": %.9g, \"steps\": [", result);
  for (const auto& step : timed_steps)
    std::printf("%s[%lld, %lld]", &step == timed_steps.data() ? "" : ", ", step.first, step.second);
  std::printf("]}\n");
  return 0;
}
