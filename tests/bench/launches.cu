// Times four small workloads, and prints the median and the worst sample of each in microseconds.
#include <thread>

#include "tests/cases/case.cuh"

using Samples = std::vector<double>;

__global__ void touch(float* left, float* right, int count) {
  if (count > 0) *left = *right;
}

// Bursts short enough that the queue never fills, timed without the wait.
Samples time_launches(float* memory, cudaStream_t stream, int bursts) {
  constexpr int kBurst = 200;
  Samples samples;
  for (int burst = 0; burst < bursts; ++burst) {
    const double start = now_ms();
    for (int launch = 0; launch < kBurst; ++launch) touch<<<1, 32, 0, stream>>>(memory, memory + 64, 0);
    samples.push_back((now_ms() - start) * 1000 / kBurst);
    CHECK(cudaStreamSynchronize(stream));
  }
  return samples;
}

template <typename Step>
Samples time_steps(int steps, cudaStream_t stream, Step step) {
  Samples samples(steps);
  for (int index = -100; index < steps; ++index) {
    const double start = now_ms();
    step();
    CHECK(cudaStreamSynchronize(stream));
    if (index >= 0) samples[index] = (now_ms() - start) * 1000;
  }
  return samples;
}

cudaStream_t new_stream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

Samples time_threads(float* memory) {
  std::vector<Samples> each(8);
  std::vector<std::thread> threads;
  for (Samples& samples : each)
    threads.emplace_back([&] { samples = time_launches(memory, new_stream(), 25); });
  for (std::thread& thread : threads) thread.join();
  Samples all;
  for (const Samples& samples : each) all.insert(all.end(), samples.begin(), samples.end());
  return all;
}

Samples time_graph(float* memory, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 100; ++node) touch<<<1, 32, 0, stream>>>(memory, memory + 64, 0);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  return time_steps(1000, stream, [&] { CHECK(cudaGraphLaunch(executable, stream)); });
}

void report(const std::string& name, const Samples& samples) {
  tell(name + "_us", median(samples));
  tell(name + "_worst_us", *std::max_element(samples.begin(), samples.end()));
}

int main() {
  const double start = now_ms();
  float* memory = nullptr;
  CHECK(cudaMalloc(&memory, 4096));
  tell("start_us", (now_ms() - start) * 1000);
  cudaStream_t stream = new_stream();
  report("launch", time_launches(memory, stream, 150));
  report("loop", time_steps(30000, stream, [&] {
           advance<<<1, 32, 0, stream>>>(memory, 0);
           damp<<<1, 32, 0, stream>>>(memory);
         }));
  report("graph", time_graph(memory, stream));
  report("threads", time_threads(memory));
}
