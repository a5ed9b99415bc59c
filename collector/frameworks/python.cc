#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework python_framework() {
  return {.opens_library = {"ctypes/", "<frozen importlib"},
          .waits_for_child = {"subprocess.py"},
          .uncached_work = {"<frozen importlib._bootstrap_external>:source_to_code",
                            "<frozen importlib._bootstrap_external>:_code_to_",
                            "<frozen importlib._bootstrap_external>:_cache_bytecode"},
          .reads_weights = {"safetensors/torch.py:load", "safetensors/numpy.py:load",
                            "safetensors/flax.py:load", "numpy/lib/_npyio_impl.py:load",
                            "numpy/lib/npyio.py:load", "h5py/_hl/dataset.py:__getitem__"},
          .joins_peers = {"mpi4py/"},
          .waits_for_work = {"queue.py"},
          .waits_for_result = {"concurrent/futures/_base.py"},
          .talks_to_processes = {"multiprocessing/", "concurrent/futures/process.py"}};
}

const Dialect& python_dialect() {
  static constexpr Dialect kDialect{
      .name = "Python",
      .start_cuda = "run one small operation on each GPU in use",
      .reuse_memory = "allocate that buffer once, before the loop, and reuse it",
      .pin_memory = "copy through one pinned host buffer that is kept",
      .keep_on_device = "move it to the GPU once, before the loop",
      .make_async = "queue the copy in the stream of the kernels that use the memory",
      .fetch_less_often =
          "collect those values on the GPU, and fetch them together, in one step of many if you can",
      .use_graph =
          "capture the step's launches once in a CUDA graph and launch that, or merge the small kernels",
      .enable_tf32 = "turn TF32 on in the library that makes them",
      .communicate_less = "do more work between collectives, as with a larger batch for each rank",
      .is_python = true};
  return kDialect;
}

}  // namespace coldtrace
