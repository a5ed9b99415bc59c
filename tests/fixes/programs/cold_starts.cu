// Starting CUDA, loading kernels and setting up graphs in the timed path.
#include "pair.cuh"

__global__ void rare(float* state) { state[threadIdx.x] *= 3; }

__global__ void deep(float* state, int index) {
  volatile float local[8192];
  for (int element = 0; element < 8192; element += 64) local[element] = element;
  state[threadIdx.x] += local[index];
}

__global__ void checked_square(float* state) {
  if (state[0] < 0) printf("negative\n");
  state[0] *= state[0];
}

double start_cuda(bool fixed) {
  if (fixed) CHECK(cudaFree(nullptr));
  float* state = nullptr;
  timed([&] { state = zeroed<float>(32); });
  const Loop loop;
  loop.run(100, [&](int step) { add<<<1, 32, 0, loop.stream>>>(state, step); });
  return first_of(state);
}

// The first launch of a kernel has to wait for a long one on another stream.
double beside_long_kernel(const std::function<void(const Loop&)>& launch) {
  const Loop loop;
  float* other = zeroed<float>(32);
  cudaStream_t background = new_stream();
  return loop.run(1000, [&](int step) {
    if (step == 200) advance<<<1, 32, 0, background>>>(other, 45'000'000);
    if (step == 205) launch(loop);
  });
}

double load_kernel(bool fixed) {
  cudaFuncAttributes attributes{};
  if (fixed) CHECK(cudaFuncGetAttributes(&attributes, rare));
  return beside_long_kernel([](const Loop& loop) { rare<<<1, 32, 0, loop.stream>>>(loop.total); });
}

double grow_stack(bool fixed) {
  cudaFuncAttributes attributes{};
  if (fixed) {
    CHECK(cudaDeviceSetLimit(cudaLimitStackSize, parameter("bytes")));
    CHECK(cudaFuncGetAttributes(&attributes, deep));
  }
  return beside_long_kernel([](const Loop& loop) { deep<<<1, 32, 0, loop.stream>>>(loop.total, 64); });
}

double first_printf(bool fixed) {
  if (fixed) checked_square<<<1, 1>>>(zeroed<float>(32));
  const Loop loop;
  return loop.run(40, [&](int step) {
    if (step == 30) checked_square<<<1, 1, 0, loop.stream>>>(loop.total);
  });
}

cudaGraph_t capture(const Loop& loop, int launches, float amount) {
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(loop.stream, cudaStreamCaptureModeGlobal));
  for (int launch = 0; launch < launches; ++launch) add<<<1, 32, 0, loop.stream>>>(loop.total, amount);
  CHECK(cudaStreamEndCapture(loop.stream, &graph));
  return graph;
}

double first_graph(bool fixed) {
  const Loop loop;
  cudaGraphExec_t runnable = nullptr;
  const auto instantiate = [&] { CHECK(cudaGraphInstantiate(&runnable, capture(loop, 4000, 1e-3F))); };
  if (fixed) {
    instantiate();
    CHECK(cudaGraphUpload(runnable, loop.stream));
  }
  CHECK(cudaStreamSynchronize(loop.stream));
  return loop.run(100, [&](int step) {
    if (step != 50) return;
    if (runnable == nullptr) instantiate();
    CHECK(cudaGraphLaunch(runnable, loop.stream));
  });
}

// Each request has a value of its own in its graph, and replays that graph.
double graph_per_request(bool fixed) {
  const Loop loop;
  cudaGraphExec_t runnable = nullptr;
  const auto prepare = [&](int request) {
    cudaGraph_t graph = capture(loop, 400, 1e-3F * request);
    cudaGraphExecUpdateResultInfo update{};
    if (fixed && runnable != nullptr) {
      CHECK(cudaGraphExecUpdate(runnable, graph, &update));
    } else {
      if (runnable != nullptr) CHECK(cudaGraphExecDestroy(runnable));
      CHECK(cudaGraphInstantiate(&runnable, graph));
    }
    CHECK(cudaGraphDestroy(graph));
  };
  const auto replay = [&] {
    CHECK(cudaGraphLaunch(runnable, loop.stream));
    CHECK(cudaStreamSynchronize(loop.stream));
  };
  prepare(0);
  for (int step = 0; step < 20; ++step) replay();
  for (int step = 0; step < 600; ++step) {
    timed([&] {
      if (step % 15 == 0) prepare(1 + step / 15);
      replay();
    });
  }
  return first_of(loop.total);
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {{"start", start_cuda},
                       {"load", load_kernel},
                       {"stack", grow_stack},
                       {"printf", first_printf},
                       {"graph", first_graph},
                       {"graphs", graph_per_request}});
}
