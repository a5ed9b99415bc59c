// errno, dlerror and a refusal all reach the program as the driver left them.
#include "gpu.h"

int main() {
  const auto init = DRIVER(cuInit);
  errno = EDOM;
  REQUIRE(init(0) == CUDA_SUCCESS && errno == EDOM && dlerror() == nullptr);
  const Gpu gpu;
  REQUIRE(gpu.launch(reinterpret_cast<void**>(8), 0) == CUDA_ERROR_INVALID_VALUE);
  errno = EDOM;
  gpu.run_steps(100);
  REQUIRE(errno == EDOM);
}
