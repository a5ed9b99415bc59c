// Reaches the driver by linking to it, with no look-up.
#include "gpu.h"

int main() {
  CUcontext context = nullptr;
  CUdeviceptr memory = 0;
  REQUIRE(cuInit(0) == CUDA_SUCCESS && cuDevicePrimaryCtxRetain(&context, 0) == CUDA_SUCCESS);
  REQUIRE(cuCtxSetCurrent(context) == CUDA_SUCCESS && cuMemAlloc(&memory, 4096) == CUDA_SUCCESS);
  REQUIRE(cuMemsetD8(memory, 0, 4096) == CUDA_SUCCESS && cuCtxSynchronize() == CUDA_SUCCESS);
}
