// Resets the device as cudaDeviceReset does, and then works in three contexts by turns.
#include <array>

#include "gpu.h"

int main() {
  Gpu().run_steps(25);
  REQUIRE(DRIVER(cuDevicePrimaryCtxReset)(0) == CUDA_SUCCESS);
  const Gpu primary;
  // Its later versions take other arguments.
  auto* create =
      reinterpret_cast<CUresult (*)(CUcontext*, unsigned, CUdevice)>(entry_point("cuCtxCreate", 3020));
  std::array<Gpu, 2> others = {primary, primary};
  for (Gpu& gpu : others) {
    REQUIRE(create(&gpu.context, 0, 0) == CUDA_SUCCESS &&
            DRIVER(cuMemAlloc)(&gpu.memory, 4096) == CUDA_SUCCESS);
    gpu.load(PTX(".param .u64 data"));
  }
  for (int round = 0; round < 20; ++round) {
    for (const Gpu& gpu : {others[0], others[1], primary}) {
      gpu.enter();
      gpu.run_steps(1);
    }
  }
  for (const Gpu& gpu : others) REQUIRE(DRIVER(cuCtxDestroy)(gpu.context) == CUDA_SUCCESS);
  primary.run_steps(15);
}
