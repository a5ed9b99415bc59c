#include "collector/frameworks/framework.h"

namespace coldtrace {

Framework pytorch_framework() {
  return {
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
      .loads_data = {"torch/utils/data/dataloader.py"},
  };
}

}  // namespace coldtrace
