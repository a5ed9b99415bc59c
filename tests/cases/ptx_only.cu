// Other CUDA work first, then a dynamic-parallelism kernel that uses Thrust. Built as PTX only, and
// as machine code under the name device_runtime.
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include "case.cuh"

__global__ void sort_slice(float* values, int count) {
  thrust::sort(thrust::seq, values + threadIdx.x * count, values + (threadIdx.x + 1) * count);
}

__global__ void sort_slices(float* values, int count) { sort_slice<<<1, 4>>>(values, count); }

int main() {
  start_on_host();
  std::vector<float> host(256, 1.0F);
  float* values = nullptr;
  CHECK(cudaMalloc(&values, host.size() * sizeof(float)));
  CHECK(cudaMemcpy(values, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice));
  std::vector<double> times;
  for (int iteration = 0; iteration < 10; ++iteration) {
    const double start = now_ms();
    sort_slices<<<1, 1>>>(values, 64);
    times.push_back(now_ms() - start);
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
  }
  tell("line", __LINE__ - 5);
  tell("first_ms", times[0]);
  cudaDeviceProp device{};
  CHECK(cudaGetDeviceProperties(&device, 0));
  tell("architecture", device.major * 10 + device.minor);
}
