// A benchmark worker. For each workload named on a line of standard input, it runs one short round
// and prints the round's mean and worst sample in microseconds.
#include <sched.h>
#include <unistd.h>

#include <iostream>
#include <numeric>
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
    for (int launch = 0; launch < kBurst; ++launch) touch<<<1, 32, 0, stream>>>(memory, memory + 4, 0);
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

Samples time_threads(float* memory, const std::vector<cudaStream_t>& streams, const cpu_set_t& cpus) {
  std::vector<Samples> each(streams.size());
  std::vector<std::thread> threads;
  for (size_t index = 0; index < streams.size(); ++index) {
    threads.emplace_back([&, index] {
      sched_setaffinity(0, sizeof cpus, &cpus);
      each[index] = time_launches(memory, streams[index], 10);
    });
  }
  for (std::thread& thread : threads) thread.join();
  Samples all;
  for (const Samples& samples : each) all.insert(all.end(), samples.begin(), samples.end());
  return all;
}

cudaGraphExec_t make_graph(float* memory, cudaStream_t stream) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  for (int node = 0; node < 100; ++node) touch<<<1, 32, 0, stream>>>(memory, memory + 4, 0);
  CHECK(cudaStreamEndCapture(stream, &graph));
  CHECK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

// Every worker runs on the same core in its turn, since cores differ by more than the tracers do.
void pin_to_last(const cpu_set_t& cpus) {
  int last = CPU_SETSIZE - 1;
  while (!CPU_ISSET(last, &cpus)) --last;
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(last, &one);
  CHECK(sched_setaffinity(0, sizeof one, &one));
}

int main() {
  float* memory = nullptr;
  CHECK(cudaMalloc(&memory, 4096));

  std::vector<cudaStream_t> streams(8);
  for (cudaStream_t& stream : streams) stream = new_stream();
  cudaStream_t stream = streams[0];
  cudaGraphExec_t graph = nullptr;
  cpu_set_t cpus;
  CHECK(sched_getaffinity(0, sizeof cpus, &cpus));
  pin_to_last(cpus);

  for (std::string name; std::getline(std::cin, name);) {
    Samples samples = {static_cast<double>(getpid())};  // for any other name
    if (name == "launch") samples = time_launches(memory, stream, 20);
    if (name == "threads") samples = time_threads(memory, streams, cpus);
    if (name == "graph" && graph == nullptr) graph = make_graph(memory, stream);
    if (name == "graph") samples = time_steps(200, stream, [&] { CHECK(cudaGraphLaunch(graph, stream)); });
    if (name == "loop" || name == "long-loop") {
      samples = time_steps(name == "loop" ? 1500 : 30000, stream, [&] {
        advance<<<1, 32, 0, stream>>>(memory, 0);
        damp<<<1, 32, 0, stream>>>(memory);
      });
    }
    const double mean = std::reduce(samples.begin(), samples.end()) / static_cast<double>(samples.size());
    std::printf("result %f %f\n", mean, *std::max_element(samples.begin(), samples.end()));
    std::fflush(stdout);
  }
}
