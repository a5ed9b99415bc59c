#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace coldtrace {

// How a fix is spelt in one framework. An empty phrase means that the framework has no such thing.
struct Dialect {
  std::string_view name;
  std::string_view start_cuda;
  std::string_view warm_up;
  std::string_view reuse_memory;
  std::string_view empties_cache;  // the call that gives its allocator's memory back
  std::string_view pin_memory;
  std::string_view keep_on_device;
  std::string_view make_async;
  std::string_view fetch_less_often;
  std::string_view use_graph;
  std::string_view enable_tf32;
  std::string_view communicate_less;
  std::string_view copy_view;
  std::string_view keep_plans;
  std::string_view save_in_background;
  bool is_python = false;
};

// What helps against one compiler's work.
struct CompilerFixes {
  std::string_view compiler;
  std::string_view cache_variable;
  std::string_view keep_cache;
  std::string_view for_new_shapes;  // the id of a fix, as is the next
  std::string_view for_same_shapes;
  std::string_view how;  // to apply whichever of those needs a phrase
};

// Where a compiler keeps its work between runs.
struct CompilerCache {
  std::string_view id;  // of the fix that keeps it
  std::string_view compiler;
  std::string_view variable;
  std::string_view folder_name;  // for a cache that coldtrace makes
  std::string_view usual_place;  // with {home}, {tmp} and {user}; empty if there is no one place
  bool is_off_by_default = false;
  std::string_view keeps_all;     // a variable that must be 0, or quick compilations are not kept
  std::string_view uses;          // another compiler
  std::string_view inner_folder;  // where that one's cache lies by default, inside this one's
};

// How one framework or library shows in a trace. A path is the start of an entry of Site::via.
struct Framework {
  using Paths = std::vector<std::string_view>;
  struct Named {
    std::string_view path;
    std::string_view name;
  };

  Paths shown_by;  // in the stack of a call that the program makes through it
  Dialect dialect;
  std::vector<CompilerFixes> compiler_fixes;
  std::optional<CompilerCache> cache;
  std::vector<Named> fetches_values;  // its own files that do, each with the way to stop that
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
  Paths restarts_workers;  // inside a loader
  Paths prepares_batch;    // likewise, as its workers do if it has any
  Paths waits_for_child;
  // Work that a cache would have saved. Samples of a start-up also show functions, as "file.py:function".
  Paths uncached_work;
  Paths reads_weights;
  Paths joins_peers;
  Paths calls_peers;       // A thread of the program's that waits in there waits for other ranks.
  Paths in_collective;     // likewise, any thread
  Paths own_threads;       // libraries that run threads for their own needs
  Paths waits_for_work;    // queues
  Paths waits_for_result;  // futures
  Paths talks_to_processes;
  Paths compiles_for_driver;
  std::vector<std::string_view> collective_kernels;  // parts of their names, as are the next
  // Kernels whose arguments point into a library's own workspace, or that it chose to suit their alignment.
  std::vector<std::string_view> library_kernels;
};

// Where several are in a stack, the first here is the one that the user knows.
std::span<const Framework> frameworks();

Framework pytorch_framework();
Framework jax_framework();
Framework triton_framework();
Framework cupy_framework();
Framework numba_framework();
Framework nccl_framework();
Framework mpi_framework();
Framework nvidia_libraries_framework();
Framework thrust_framework();
Framework python_framework();

// For programs that show no framework.
const Dialect& cuda_dialect();
const Dialect& python_dialect();
const Dialect& opencl_dialect();
const CompilerFixes& opencl_compiler_fixes();

}  // namespace coldtrace
