// Relaxes the temperature of a small plate by Jacobi sweeps, and reads its centre after each step.
#include "../../reported/timing.h"

constexpr int kSide = 64;
constexpr size_t kBytes = kSide * kSide * sizeof(float);
constexpr int kSweeps = 120;
constexpr int kWarmUp = 5;
constexpr int kSteps = 325;

__global__ void Sweep(const float* from, float* to) {
  const int x = threadIdx.x, y = blockIdx.x;
  if (x == 0 || y == 0 || x == kSide - 1 || y == kSide - 1) return;
  const int i = y * kSide + x;
  to[i] = 0.25f * (from[i - 1] + from[i + 1] + from[i - kSide] + from[i + kSide]) + 0.001f;
}

void LaunchSweeps(float* plate, float* scratch, cudaStream_t stream) {
  for (int sweep = 0; sweep < kSweeps; sweep += 2) {
    Sweep<<<kSide, kSide, 0, stream>>>(plate, scratch);  // culprit
    Sweep<<<kSide, kSide, 0, stream>>>(scratch, plate);  // culprit
  }
}

int main(int argc, char** argv) {
  const bool fixed = IsFixed(argc, argv);
  float* plate = nullptr;
  float* scratch = nullptr;
  float* centre = nullptr;
  cudaStream_t stream;
  Check(cudaStreamCreate(&stream));
  Check(cudaMalloc(&plate, kBytes));
  Check(cudaMalloc(&scratch, kBytes));
  Check(cudaMallocHost(&centre, sizeof(float)));
  Check(cudaMemsetAsync(plate, 0, kBytes, stream));
  Check(cudaMemsetAsync(scratch, 0, kBytes, stream));

  cudaGraphExec_t sweeps = nullptr;
  if (fixed) {
    cudaGraph_t graph;
    Check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    LaunchSweeps(plate, scratch, stream);
    Check(cudaStreamEndCapture(stream, &graph));
    Check(cudaGraphInstantiateWithFlags(&sweeps, graph, 0));
    Check(cudaGraphDestroy(graph));
  }

  double total = 0;
  Steps steps;
  for (int step = 0; step < kWarmUp + kSteps; ++step) {
    if (step == kWarmUp) steps = Steps();
    if (fixed) {
      Check(cudaGraphLaunch(sweeps, stream));
    } else {
      LaunchSweeps(plate, scratch, stream);  // culprit
    }
    Check(cudaMemcpyAsync(centre, plate + kSide / 2 * (kSide + 1), sizeof(float), cudaMemcpyDeviceToHost,
                          stream));
    Check(cudaStreamSynchronize(stream));
    total += *centre;
    steps.EndStep();
  }

  Check(cudaGetLastError());
  steps.Report(total / (kWarmUp + kSteps));
}
