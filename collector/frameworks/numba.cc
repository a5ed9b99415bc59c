#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework numba_framework() {
  return {.compilers = {{"numba/core/compiler", "Numba"}, {"numba_cuda/numba/cuda/compiler.py", "Numba"}}};
}

}  // namespace coldtrace
