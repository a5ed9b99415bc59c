#include "collector/frameworks/framework.h"

namespace coldtrace {

std::span<const Framework> frameworks() {
  static const std::vector<Framework> all = {pytorch_framework(), nvidia_libraries_framework(),
                                             nccl_framework(),    jax_framework(),
                                             triton_framework(),  cupy_framework(),
                                             numba_framework(),   thrust_framework(),
                                             python_framework(),  mpi_framework()};
  return all;
}

}  // namespace coldtrace
