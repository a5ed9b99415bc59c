#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace coldtrace {

// How one framework or library shows in a trace. A path is the start of an entry of Site::via.
struct Framework {
  using Paths = std::vector<std::string_view>;
  struct Named {
    std::string_view path;
    std::string_view name;
  };

  std::vector<Named> compilers;
  Paths not_compilers;       // files among those that compiled code passes through at every step
  Paths runs_compiled_code;  // A compiler's files further out in the stack are only its wrappers.
  std::vector<Named> gpu_libraries;
  Paths compiling_libraries;  // the code that these load was made just before
  // An autotuner is at work if a stack has one of each, which may be of different frameworks.
  std::vector<Named> tuners;
  Paths benchmarks;
  Paths in_operator;  // all of these together show one of its operators, which may time kernels to choose one
  Paths times_own_work;      // files that time kernels for their statistics, as the innermost Python file
  Paths imported_operators;  // what an imported trace shows of those
  Paths opens_library;
  Paths awaits_backward_pass;  // as the innermost entry
  Paths compiles_on_workers;
  Paths loads_data;
  Paths waits_for_child;
  std::vector<std::string_view> collective_kernels;  // parts of their names
};

// Where several are in a stack, the first here is the one that the user knows.
std::span<const Framework> frameworks();

Framework pytorch_framework();
Framework jax_framework();
Framework triton_framework();
Framework cupy_framework();
Framework numba_framework();
Framework nccl_framework();
Framework nvidia_libraries_framework();
Framework python_framework();

}  // namespace coldtrace
