#include "collector/analysis/frameworks.h"

#include <algorithm>

#include "collector/events/base_name.h"

namespace coldtrace {
namespace {

struct Sign {
  std::string_view prefix;
  std::string_view name;
};

// Where several are in a stack, the first here is the one that the user knows.
constexpr auto kCompilers = std::to_array<Sign>({
    {"torch/_dynamo/", "torch.compile"},
    {"torch/_inductor/", "torch.compile"},
    {"jax/_src/compiler.py", "XLA"},
    {"jax/_src/interpreters/mlir.py", "XLA"},
    {"jax/_src/interpreters/partial_eval.py", "XLA"},
    {"triton/compiler/", "Triton"},
    {"triton/runtime/build.py", "Triton"},
    {"triton/runtime/driver.py", "Triton"},
    {"cupy/cuda/compiler.py", "CuPy"},
    {"numba/core/compiler", "Numba"},
    {"numba_cuda/numba/cuda/compiler.py", "Numba"},
    {"torch/utils/cpp_extension.py", "PyTorch's extension builder"},
});

// Compiled code passes through these at every step.
constexpr auto kNotCompilers = std::to_array<std::string_view>(
    {"torch/_dynamo/eval_frame.py", "torch/_dynamo/external_utils.py", "torch/_dynamo/utils.py",
     "torch/_inductor/cudagraph_trees.py", "torch/_inductor/output_code.py", "torch/_inductor/runtime/",
     "torch/_inductor/utils.py"});

// Callers come before the libraries that they call.
constexpr auto kLibraries = std::to_array<Sign>({
    {"libnvinfer", "TensorRT"},
    {"libcudnn", "cuDNN"},
    {"libcusolver", "cuSOLVER"},
    {"libcusparse", "cuSPARSE"},
    {"libcutensor", "cuTENSOR"},
    {"libcufft", "cuFFT"},
    {"libcurand", "cuRAND"},
    {"libcublas", "cuBLAS"},
    {"libnccl", "NCCL"},
    {"xla_cuda_plugin", "XLA"},
});

constexpr auto kCompilingLibraries =
    std::to_array<std::string_view>({"libcudnn_engines_runtime_compiled", "xla_cuda_plugin"});

constexpr auto kBenchmarks =
    std::to_array<std::string_view>({"triton/testing.py", "torch/_inductor/runtime/benchmarking.py"});
constexpr auto kTuners = std::to_array<std::string_view>({"triton/runtime/autotuner.py",
                                                          "torch/_inductor/runtime/triton_heuristics.py",
                                                          "torch/_inductor/select_algorithm.py"});

bool passes(const Site& site, std::string_view prefix) {
  return std::ranges::any_of(site.via,
                             [prefix](const std::string& step) { return step.starts_with(prefix); });
}

bool passes_any(const Site& site, const auto& prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return passes(site, prefix); });
}

std::string_view compiler_in(const Site& site) {
  for (const Sign& sign : kCompilers) {
    for (const std::string& step : site.via) {
      if (step.starts_with(sign.prefix) &&
          std::ranges::none_of(kNotCompilers, [&](auto other) { return step.starts_with(other); }))
        return sign.name;
    }
  }
  return {};
}

std::string imported_in(const Site& site) {
  if (!passes(site, "<frozen importlib")) return {};
  for (auto step = site.via.rbegin(); step != site.via.rend(); ++step) {
    const size_t slash = step->find('/');
    if (slash != std::string::npos && slash > 0 && !step->starts_with("importlib/"))
      return step->substr(0, slash);
  }
  return std::string(kSomeModule);
}

}  // namespace

Doing what_is_doing(const Site* site) {
  if (site == nullptr || site->via.empty()) return {};
  const auto* library =
      std::ranges::find_if(kLibraries, [site](const Sign& sign) { return passes(*site, sign.prefix); });
  Doing doing{.compiler = compiler_in(*site),
              .library = library != kLibraries.end() ? library->name : "",
              .library_compiles = passes_any(*site, kCompilingLibraries),
              .tuning = passes_any(*site, kTuners) && passes_any(*site, kBenchmarks),
              .opens_library = passes(*site, "ctypes/") || passes(*site, "<frozen importlib") ||
                               passes(*site, "jaxlib/xla_client.py"),
              .imported = imported_in(*site)};
  doing.is_operator = passes(*site, "aten::");
  doing.awaits_backward_pass = site->via.front().starts_with("torch/autograd/");
  doing.loads_data = passes(*site, "torch/utils/data/dataloader.py");
  doing.compiles_on_workers = passes(*site, "jax/_src/compiler.py");
  if (doing.tuning && doing.compiler.empty())
    doing.compiler = passes(*site, "torch/_inductor/") ? "torch.compile" : "Triton";
  // PyTorch's operators pass through libtorch_cpu, which holds its dispatcher; its events do not.
  const bool in_operator = passes(*site, "libtorch_cuda") && passes(*site, "libtorch_cpu");
  doing.may_tune = doing.tuning || in_operator || !doing.library.empty();
  return doing;
}

std::string_view library_of(const std::string& path) {
  const auto* found = std::ranges::find_if(
      kLibraries, [name = base_name(path)](const Sign& sign) { return name.starts_with(sign.prefix); });
  return found != kLibraries.end() ? found->name : "";
}

bool may_be_same_statement(const Site* left, const Site* right) {
  if (!has_place(left) || !has_place(right)) return true;
  return left->line == right->line && left->offset == right->offset && left->file == right->file;
}

}  // namespace coldtrace
