#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework cupy_framework() { return {.compilers = {{"cupy/cuda/compiler.py", "CuPy"}}}; }

}  // namespace coldtrace
