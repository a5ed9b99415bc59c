// A float4 access 4 bytes into an allocation, among other launches; a later call fails.
//   faulting typed|cast|computed|graph
#include "case.cuh"

__global__ void scale(int count, const float* factor, float4* values) {
  if (threadIdx.x < count) values[threadIdx.x + 32] = values[threadIdx.x + static_cast<int>(*factor)];
}

__global__ void shift(float* values, int by) {
  auto* wide = reinterpret_cast<float4*>(values + by);
  wide[threadIdx.x + 32] = wide[threadIdx.x];
}

__global__ void capitalise(char* text) { text[threadIdx.x] &= ~0x20; }

int main(int argc, char** argv) {
  const std::string form = argument(argc, argv, 1, "typed");
  float* memory = nullptr;
  cudaStream_t stream = nullptr;
  CHECK(cudaMalloc(&memory, 1 << 16));
  CHECK(cudaMemset(memory, 0, 1 << 16));
  CHECK(cudaStreamCreate(&stream));
  for (int step = 0;; ++step) {
    const int by = step == 50 ? 1 : 0;
    auto* values = reinterpret_cast<float4*>(memory + 1024 + by);
    if (form == "graph") CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    if (form != "computed") capitalise<<<1, 32, 0, stream>>>(reinterpret_cast<char*>(memory) + 8193);
    if (form == "typed" || form == "graph") scale<<<1, 32, 0, stream>>>(32, memory + 3, values);
    if (form == "cast") shift<<<1, 32, 0, stream>>>(memory + 1024 + by, 0);
    if (form == "computed") shift<<<1, 32, 0, stream>>>(memory + 1024, by);
    if (step == 0) tell("line", __LINE__ - (form == "computed" ? 1 : form == "cast" ? 2 : 3));
    damp<<<1, 32, 0, stream>>>(memory + 4096);
    if (form == "graph") {
      cudaGraph_t graph = nullptr;
      cudaGraphExec_t executable = nullptr;
      CHECK(cudaStreamEndCapture(stream, &graph));
      CHECK(cudaGraphInstantiate(&executable, graph));
      CHECK(cudaGraphLaunch(executable, stream));
    }
    if (const cudaError_t result = cudaDeviceSynchronize(); result != cudaSuccess || step > 50) {
      tell("error", result);
      return 0;
    }
  }
}
