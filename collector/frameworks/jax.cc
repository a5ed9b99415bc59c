#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework jax_framework() {
  return {
      .shown_by = {"jax/", "libjax", "xla_cuda_plugin"},
      .dialect = {.name = "JAX",
                  .start_cuda = "run jax.numpy.zeros(1).block_until_ready()",
                  .keep_on_device = "move it to the GPU once with jax.device_put, before the loop",
                  .use_graph = "put the whole step in one jax.jit, and any inner loop in jax.lax.scan",
                  .enable_tf32 = "leave jax_default_matmul_precision at its default",
                  .is_python = true},
      .compiler_fixes =
          {{.compiler = "XLA",
            .cache_variable = "JAX_COMPILATION_CACHE_DIR",
            .keep_cache = ", and JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS to 0",
            .for_new_shapes = "pad-shapes",
            .for_same_shapes = "compile-once",
            .how = "JAX compiles for each new function object, such as a lambda or a closure, and "
                   "for each new static argument. Define the function and apply jax.jit once, outside "
                   "the loop, and pass what changes as an argument"}},
      .cache = CompilerCache{.id = "jax-cache",
                             .compiler = "XLA",
                             .variable = "JAX_COMPILATION_CACHE_DIR",
                             .folder_name = "jax",
                             .is_off_by_default = true,
                             .keeps_all = "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"},
      .compilers = {{"jax/_src/compiler.py", "XLA"},
                    {"jax/_src/interpreters/mlir.py", "XLA"},
                    {"jax/_src/interpreters/partial_eval.py", "XLA"}},
      .gpu_libraries = {{"xla_cuda_plugin", "XLA"}},
      .compiling_libraries = {"xla_cuda_plugin"},
      .opens_library = {"jaxlib/xla_client.py"},
      .compiles_on_workers = {"jax/_src/compiler.py"},
      .uncached_work = {"jax/_src/compiler.py:backend_compile"},
      .joins_peers = {"jax/_src/distributed.py"},
  };
}

}  // namespace coldtrace
