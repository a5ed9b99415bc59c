#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework triton_framework() {
  return {
      .compiler_fixes = {{.compiler = "Triton",
                          .cache_variable = "TRITON_CACHE_DIR",
                          .for_new_shapes = "stop-specialising",
                          .for_same_shapes = "stop-specialising",
                          .how = "pass what changes as an ordinary argument, not a constexpr, and list it in "
                                 "do_not_specialize"}},
      .cache = CompilerCache{"triton-cache", "Triton", "TRITON_CACHE_DIR", "triton", "{home}/.triton/cache"},
      .compilers = {{"triton/compiler/", "Triton"},
                    {"triton/runtime/build.py", "Triton"},
                    {"triton/runtime/driver.py", "Triton"}},
      .tuners = {{"triton/runtime/autotuner.py", "Triton"}},
      .benchmarks = {"triton/testing.py"},
      .uncached_work = {"triton/compiler/code_generator.py", "triton/backends/nvidia/compiler.py:make_",
                        "triton/runtime/build.py:_build"},
  };
}

}  // namespace coldtrace
