// The cold start lands on the first call: first_call malloc|launch|early-free|two-iterations
#include "case.cuh"

__global__ void nothing() {}

int main(int argc, char** argv) {
  start_on_host();
  const std::string mode = argument(argc, argv, 1, "malloc");
  if (mode == "early-free") {
    tell("early_line", __LINE__ + 1);
    CHECK(cudaFree(nullptr));
  }
  const bool launches = mode == "launch" || mode == "two-iterations";
  std::vector<double> times;
  for (int iteration = 0; iteration < (mode == "two-iterations" ? 2 : 100); ++iteration) {
    void* memory = nullptr;
    const double start = now_ms();
    if (launches) {
      nothing<<<1, 1>>>();
    } else {
      CHECK(cudaMalloc(&memory, 1 << 20));
    }
    times.push_back(now_ms() - start);
    if (iteration == 0) tell("line", __LINE__ - (launches ? 5 : 3));
    CHECK(cudaDeviceSynchronize());
  }
  tell("first_ms", times[0]);
}
