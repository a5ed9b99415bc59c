// Uploads batches of samples from page-locked memory, and adds up their filtered values on the GPU.
#include <numeric>
#include <vector>

#include "../../reported/timing.h"

constexpr int kSamples = 32 << 20;
constexpr size_t kBytes = kSamples * sizeof(float);
constexpr int kRounds = 2400;  // About as long as an upload over PCIe 5.
constexpr int kThreads = 256;
constexpr int kWarmUp = 4;
constexpr int kSteps = 180;

__global__ void Filter(const float* batch, float* sums) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float sample = batch[i];
  float level = 0;
#pragma unroll 32
  for (int round = 0; round < kRounds; ++round) level = fmaf(level, 0.999f, sample);
  sums[i] += 0.001f * level;
}

int main(int argc, char** argv) {
  const bool fixed = IsFixed(argc, argv);
  float* host[2];
  float* device[2];
  cudaEvent_t uploaded[2];
  for (int slot = 0; slot < 2; ++slot) {
    Check(cudaMallocHost(&host[slot], kBytes));
    Check(cudaMalloc(&device[slot], kBytes));
    Check(cudaEventCreateWithFlags(&uploaded[slot], cudaEventDisableTiming));
    for (int i = 0; i < kSamples; ++i) host[slot][i] = (i & 255) / 256.0f + slot;
  }
  float* sums = nullptr;
  cudaStream_t stream, copy_stream;
  Check(cudaStreamCreate(&stream));
  Check(cudaStreamCreate(&copy_stream));
  Check(cudaMalloc(&sums, kBytes));
  Check(cudaMemsetAsync(sums, 0, kBytes, stream));

  const auto prefetch = [&](int slot) {
    Check(cudaMemcpyAsync(device[slot], host[slot], kBytes, cudaMemcpyHostToDevice, copy_stream));
    Check(cudaEventRecord(uploaded[slot], copy_stream));
  };
  if (fixed) prefetch(0);

  Steps steps;
  for (int step = 0; step < kWarmUp + kSteps; ++step) {
    if (step == kWarmUp) steps = Steps();
    const int slot = step % 2;
    float* batch = device[fixed ? slot : 0];
    if (fixed) {
      // The step before has waited for the kernel that read the other buffer.
      if (step + 1 < kWarmUp + kSteps) prefetch(1 - slot);
      Check(cudaStreamWaitEvent(stream, uploaded[slot]));
    } else {
      Check(cudaMemcpyAsync(batch, host[slot], kBytes, cudaMemcpyHostToDevice, stream));  // culprit
    }
    Filter<<<kSamples / kThreads, kThreads, 0, stream>>>(batch, sums);
    Check(cudaStreamSynchronize(stream));
    steps.EndStep();
  }

  Check(cudaGetLastError());
  std::vector<float> tail(1 << 16);
  Check(cudaMemcpy(tail.data(), sums + kSamples - tail.size(), tail.size() * sizeof(float),
                   cudaMemcpyDeviceToHost));
  steps.Report(std::accumulate(tail.begin(), tail.end(), 0.0) / tail.size() / (kWarmUp + kSteps));
}
