// Launches on an offset into memory that is freed at once, past an allocation's end, and on a number.
#include <initializer_list>

#include "gpu.h"

int main() {
  const Gpu gpu;
  CUdeviceptr brief = 0;
  REQUIRE(DRIVER(cuMemAlloc)(&brief, 512) == CUDA_SUCCESS);
  gpu.run_steps(100);
  for (const CUdeviceptr address : {brief + 16, brief + 512 + 32, CUdeviceptr{0x5ec2e75ec2e7}}) {
    REQUIRE(gpu.launch_on(address) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
  }
  REQUIRE(DRIVER(cuMemFree)(brief) == CUDA_SUCCESS);
}
