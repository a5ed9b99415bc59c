#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework cupy_framework() {
  return {
      // Its calls come from extension modules, which a stack shows by their file names alone.
      .shown_by = {"cupy/", "cupyx/", "core.cpython", "_kernel.cpython", "memory.cpython",
                   "pinned_memory.cpython"},
      .dialect =
          {.name = "CuPy",
           .start_cuda = "run cupy.zeros(1) on each GPU in use",
           .reuse_memory = "make that array once, before the loop, and fill it with set() or out=",
           .empties_cache = "free_all_blocks()",
           .pin_memory =
               "make the host array once with cupyx.empty_pinned, and copy with set() and get(out=)",
           .keep_on_device = "move it to the GPU once with cupy.asarray, before the loop",
           .use_graph = "capture the step with Stream.begin_capture and end_capture, and launch that graph",
           .enable_tf32 = "set CUPY_TF32=1",
           .copy_view = "copy()",
           .keep_plans =
               "let the plan cache hold them all, as with cupy.fft.config.get_plan_cache().set_size(64)",
           .is_python = true},
      .compiler_fixes = {{.compiler = "CuPy",
                          .cache_variable = "CUPY_CACHE_DIR",
                          .for_new_shapes = "stop-specialising",
                          .for_same_shapes = "stop-specialising",
                          .how = "pass what changes as an argument of the kernel, not in its source"}},
      .cache = CompilerCache{"cupy-cache", "CuPy", "CUPY_CACHE_DIR", "cupy", "{home}/.cupy/kernel_cache"},
      .compilers = {{"cupy/cuda/compiler.py", "CuPy"}},
      .uncached_work = {"cupy/cuda/compiler.py:_compile_using_nvrtc", "cupy/cuda/compiler.py:compile_using_"},
  };
}

}  // namespace coldtrace
