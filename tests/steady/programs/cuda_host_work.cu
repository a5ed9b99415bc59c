// Moves particles on the GPU under a wind that the host samples anew for each step.
#include <cstdint>
#include <numeric>
#include <vector>

#include "../../reported/timing.h"

constexpr int kParticles = 8 << 20;
constexpr int kSubsteps = 11200;  // About as long as SampleWind.
constexpr int kGusts = 1600000;
constexpr int kThreads = 256;
constexpr int kWarmUp = 4;
constexpr int kSteps = 180;

__global__ void Advance(float* speeds, float wind) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float push = 1e-4f * wind * (1 + i % 3);
  float speed = speeds[i];
#pragma unroll 32
  for (int substep = 0; substep < kSubsteps; ++substep) speed = fmaf(speed, 0.9999f, push);
  speeds[i] = speed;
}

__attribute__((noinline)) float SampleWind(uint64_t* seed) {  // culprit
  uint64_t state = *seed;
  double energy = 0;
  for (int gust = 0; gust < kGusts; ++gust) {                            // culprit
    state ^= state << 13;                                                // culprit
    state ^= state >> 7;                                                 // culprit
    state ^= state << 17;                                                // culprit
    const double strength = static_cast<int>(state >> 40) / 16777216.0;  // culprit
    energy += strength * strength;                                       // culprit
  }
  *seed = state;
  return static_cast<float>(energy / kGusts);
}

int main(int argc, char** argv) {
  const bool fixed = IsFixed(argc, argv);
  float* speeds = nullptr;
  cudaStream_t stream;
  Check(cudaStreamCreate(&stream));
  Check(cudaMalloc(&speeds, kParticles * sizeof(float)));
  Check(cudaMemsetAsync(speeds, 0, kParticles * sizeof(float), stream));
  uint64_t seed = 88172645463325252ULL;
  float wind = 0;

  Steps steps;
  for (int step = 0; step < kWarmUp + kSteps; ++step) {
    if (step == kWarmUp) steps = Steps();
    Advance<<<kParticles / kThreads, kThreads, 0, stream>>>(speeds, wind);
    if (fixed) wind = SampleWind(&seed);
    Check(cudaStreamSynchronize(stream));
    if (!fixed) wind = SampleWind(&seed);  // culprit
    steps.EndStep();
  }

  Check(cudaGetLastError());
  std::vector<float> head(1 << 16);
  Check(cudaMemcpy(head.data(), speeds, head.size() * sizeof(float), cudaMemcpyDeviceToHost));
  steps.Report(std::accumulate(head.begin(), head.end(), 0.0) / head.size());
}
