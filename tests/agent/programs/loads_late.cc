// After warm-up: opens a slow library, makes code for 0.25 s and loads it, and launches a kernel that
// needs a deep stack.
#include <chrono>
#include <string>

#include "gpu.h"

int main(int /*argc*/, char** argv) {
  Gpu gpu;
  gpu.run_steps(100);
  REQUIRE(dlsym(dlopen(argv[1], RTLD_NOW), "plugin_entry") != nullptr);
  gpu.run_steps(100);

  const std::string code = PTX(".param .u64 data");  // on the heap, as a compiler's output is
  const auto end = std::chrono::steady_clock::now() + std::chrono::milliseconds(250);
  while (std::chrono::steady_clock::now() < end) {
  }
  gpu.load(code.c_str());
  gpu.run_steps(100);

  REQUIRE(DRIVER(cuModuleUnload)(gpu.module) == CUDA_SUCCESS);
  REQUIRE(DRIVER(cuModuleGetFunction)(&gpu.kernel, gpu.module, "deep") == CUDA_SUCCESS);
  gpu.run_steps(1);
}
