#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework numba_framework() {
  return {
      .shown_by = {"numba/", "numba_cuda/"},
      .dialect = {.name = "Numba",
                  .start_cuda = "call cuda.current_context()",
                  .reuse_memory = "make that array once with cuda.device_array, before the loop",
                  .pin_memory = "make the host array once with cuda.pinned_array",
                  .keep_on_device =
                      "move it to the GPU once with cuda.to_device, and pass that array to the kernel",
                  .is_python = true},
      .compiler_fixes =
          {{.compiler = "Numba",
            .for_new_shapes = "compile-once",
            .for_same_shapes = "compile-once",
            .how = "Numba compiles for each new function object, and each new type of argument. Apply "
                   "cuda.jit once, outside the loop, and keep the arguments' types the same"}},
      // It holds only functions that ask for it, with cache=True.
      .cache = CompilerCache{"numba-cache", "Numba", "NUMBA_CACHE_DIR", "numba"},
      .compilers = {{"numba/core/compiler", "Numba"}, {"numba_cuda/numba/cuda/compiler.py", "Numba"}},
      .uncached_work = {"numba/core/compiler", "numba_cuda/numba/cuda/compiler.py"},
  };
}

}  // namespace coldtrace
