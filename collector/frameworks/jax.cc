#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework jax_framework() {
  return {
      .compilers = {{"jax/_src/compiler.py", "XLA"},
                    {"jax/_src/interpreters/mlir.py", "XLA"},
                    {"jax/_src/interpreters/partial_eval.py", "XLA"}},
      .gpu_libraries = {{"xla_cuda_plugin", "XLA"}},
      .compiling_libraries = {"xla_cuda_plugin"},
      .opens_library = {"jaxlib/xla_client.py"},
      .compiles_on_workers = {"jax/_src/compiler.py"},
  };
}

}  // namespace coldtrace
