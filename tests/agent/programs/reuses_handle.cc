// Replaces a kernel with one that has fewer arguments, whose list ends at an unreadable page.
#include <sys/mman.h>

#include "gpu.h"

int main() {
  Gpu gpu;
  char* pages =
      static_cast<char*>(mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  REQUIRE(mprotect(pages + 4096, 4096, PROT_NONE) == 0);
  void** end = reinterpret_cast<void**>(pages + 4096);
  end[-1] = end[-2] = &gpu.memory;
  gpu.load(PTX(".param .u64 left, .param .u64 right"));
  REQUIRE(gpu.launch(end - 2) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
  REQUIRE(DRIVER(cuModuleUnload)(gpu.module) == CUDA_SUCCESS);
  gpu.load(PTX(".param .u64 only"));
  REQUIRE(gpu.launch(end - 1) == CUDA_SUCCESS && Gpu::wait() == CUDA_SUCCESS);
}
