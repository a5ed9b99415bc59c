#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework pytorch_framework() {
  return {
      .shown_by = {"torch/", "libtorch", "libc10", "aten::"},
      .dialect = {.name = "PyTorch",
                  .start_cuda = "run torch.zeros(1, device=...) on each GPU in use",
                  .reuse_memory = "make that tensor once, before the loop, and fill it with copy_()",
                  .empties_cache = "torch.cuda.empty_cache()",
                  .pin_memory =
                      "make the host tensor once with pin_memory=True, and copy it with non_blocking=True",
                  .keep_on_device = "move it to the GPU once with to(device), before the loop",
                  .make_async = "copy with non_blocking=True",
                  .fetch_less_often = "keep those values on the GPU, and call item() or tolist() on a stack "
                                      "of them, in one step of many if you can",
                  .use_graph = "capture the step in a torch.cuda.CUDAGraph and replay it, or compile it with "
                               "mode=\"reduce-overhead\"",
                  .enable_tf32 = "call torch.set_float32_matmul_precision(\"high\")",
                  .communicate_less = "accumulate gradients over several batches, with no_sync() around all "
                                      "but the last, or give each rank a larger batch",
                  .copy_view = "clone()",
                  .save_in_background =
                      "copy the tensors into pinned ones that are kept, wait for the copies, and "
                      "save those from another thread",
                  .is_python = true},
      .compiler_fixes =
          {{.compiler = "torch.compile",
            .cache_variable = "TORCHINDUCTOR_CACHE_DIR",
            .for_new_shapes = "mark-dynamic",
            .for_same_shapes = "stop-specialising",
            .how = "pass the Python values that change as tensors (TORCH_LOGS=recompiles names them)"}},
      // The agent knows generated code by this name in its path.
      .cache = CompilerCache{.id = "inductor-cache",
                             .compiler = "torch.compile",
                             .variable = "TORCHINDUCTOR_CACHE_DIR",
                             .folder_name = "torchinductor_cache",
                             .usual_place = "{tmp}/torchinductor_{user}",
                             .uses = "Triton",
                             .inner_folder = "triton/0"},
      .fetches_values =
          {{"torch/optim/",
            "the optimiser fetches its step counters: leave the \"step\" entries of its state on the CPU"}},
      .compilers = {{"torch/_dynamo/", "torch.compile"},
                    {"torch/_inductor/", "torch.compile"},
                    {"torch/utils/cpp_extension.py", "PyTorch's extension builder"}},
      .not_compilers = {"torch/_dynamo/eval_frame.py", "torch/_dynamo/external_utils.py",
                        "torch/_dynamo/utils.py", "torch/_inductor/output_code.py",
                        "torch/_inductor/runtime/", "torch/_inductor/utils.py"},
      .runs_compiled_code = {"torch/_inductor/cudagraph_trees.py"},
      .tuners = {{"torch/_inductor/runtime/triton_heuristics.py", "torch.compile"},
                 {"torch/_inductor/select_algorithm.py", "torch.compile"}},
      .benchmarks = {"torch/_inductor/runtime/benchmarking.py"},
      // Operators pass through libtorch_cpu, which holds the dispatcher; a program's own events do not.
      .in_operator = {"libtorch_cuda", "libtorch_cpu"},
      .times_own_work = {"torch/nn/parallel/", "torch/distributed/"},
      .imported_operators = {"aten::"},
      .awaits_backward_pass = {"torch/autograd/"},
      .loads_data = {"torch/utils/data/", "enumerate(DataLoader)"},
      .restarts_workers = {"multiprocessing/process.py"},
      .prepares_batch = {"torch/utils/data/_utils/fetch.py", "torch/utils/data/dataset.py",
                         "enumerate(DataLoader)#_SingleProcess"},
      .uncached_work = {"torch/_inductor/graph.py", "torch/_inductor/scheduler.py",
                        "torch/_inductor/fx_passes/", "torch/_inductor/compile_fx.py:_compile_fx_inner",
                        "torch/_functorch/_aot_autograd/graph_compile.py",
                        "torch/_functorch/_aot_autograd/collect_metadata_analysis.py"},
      .reads_weights = {"torch/serialization.py:load"},
      .joins_peers = {"torch/distributed/rendezvous.py", "torch/distributed/distributed_c10d.py",
                      "torch/distributed/utils.py"},
      .calls_peers = {"torch/distributed/distributed_c10d.py"},
      .in_collective = {"c10d::Work::wait", "c10d::Reducer::", "gloo::transport::tcp::UnboundBuffer::wait",
                        "gloo::transport::tcp::Buffer::wait"},
      .own_threads = {"libtorch", "libc10", "libgomp"},
      .library_kernels = {"multi_tensor_apply_kernel", "reduce_kernel", "scatter_gather_elementwise_kernel"},
  };
}

}  // namespace coldtrace
