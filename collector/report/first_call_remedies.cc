#include "collector/report/first_call_remedies.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/events/base_name.h"
#include "collector/frameworks/stack_role.h"
#include "collector/report/first_call_wording.h"
#include "collector/report/kernel_name.h"
#include "collector/report/placement_remedies.h"
#include "collector/report/plain_text.h"
#include "collector/report/side_effects.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr Nanos kLongEnoughForJit = 100 * kMillisecond;
// A warm-up on the real data would be one step too many, for an optimiser or any kernel that works in place.
constexpr const char* kWarmUp =
    "run this work once at start-up, on scratch data with the shapes and types that it will meet.";

struct Case {
  const Finding& finding;
  const FirstCall& detail;
  const ProcessSummary& process;

  std::string fact(const std::string& key) const { return process.info.fact(key); }
  bool in_python() const {
    return finding.site ? finding.site->file.ends_with(".py") : fact("program").starts_with("python");
  }
  // Only then can the program name the kernel in a call.
  bool launches_own_kernel() const {
    return !in_python() && detail.owner.empty() && (!finding.site || finding.site->via.empty());
  }
  bool uses_runtime() const { return finding.api.starts_with("cuda"); }
};

std::string start_up_remedy(const Case& given) {
  const std::string& api = given.finding.api;
  const bool asked_for =
      !given.uses_runtime() || api == "cudaFree" || api == "cudaSetDevice" || api == "cudaInitDevice";
  // Before cudaSetDevice, the call would make a context on GPU 0, which the program may not use.
  const bool has_choice = given.process.info.devices.size() > 1;
  std::string text =
      given.in_python()
          ? fmt::format(
                "run one small operation on {} at start-up, outside the timed path and after any fork.{}",
                has_choice ? "each GPU in use" : "the GPU", kOnlyMoves)
      : asked_for ? "keep this call at start-up, outside the timed path; every process pays for it once."
                  : fmt::format("call cudaFree(0) at start-up, {}outside the timed path.{}",
                                has_choice ? "after cudaSetDevice and " : "", kOnlyMoves);
  if (given.fact("persistence") == "off" && given.finding.has(Cause::DriverInit))
    text +=
        " Persistence mode is off, so the GPU is set up anew for each process: nvidia-smi -pm 1, as root, "
        "ends that for a little idle power.";
  if (given.fact("CUDA_MODULE_LOADING") == "EAGER")
    text +=
        " CUDA_MODULE_LOADING=EAGER adds the loading of every kernel; without it, each loads at its first "
        "launch.";
  return text + unused_gpu_advice(given.finding, given.process);
}

std::string cache_advice(const Case& given) {
  switch (jit_cache_of(given.detail, given.process.info)) {
    case JitCache::Disabled:
      return "unset CUDA_CACHE_DISABLE";
    case JitCache::Unwritable:
      return "set CUDA_CACHE_PATH to a private folder that can be written";
    case JitCache::TooSmall:
      return "raise CUDA_CACHE_MAXSIZE (bytes, up to 4 GiB)";
    case JitCache::Hit:
      return {};
    default:
      return "keep " + (given.fact("jit-cache").empty() ? "the JIT cache" : given.fact("jit-cache")) +
             " between runs";
  }
}

std::string jit_remedy(const Case& given) {
  if (given.fact("CUDA_FORCE_PTX_JIT") == "1") {
    return "unset CUDA_FORCE_PTX_JIT, which makes the driver ignore the machine code in every binary.";
  }
  const Device* device = device_of(given.finding, given.process);
  const std::string target = device != nullptr ? fmt::format("{}{}", device->major, device->minor) : "XX";
  const std::string binary = base_name(given.detail.jit_binary);
  const std::string& owner = given.detail.owner;
  std::string text;
  if (!owner.empty()) {
    text = owner +
           " compiles this when it first needs it: do the work once at start-up, on scratch data in every "
           "size that it will meet.";
  } else if (binary.empty()) {
    text = fmt::format("this PTX is made or read at run time; load a cubin for sm_{} instead.", target);
  } else if (given.detail.jit_binary.find("-packages/") != std::string::npos) {
    text = fmt::format("install a build of {} that has machine code for sm_{}, if there is one.", binary,
                       target);
  } else {
    text = fmt::format(
        "build {0} with -gencode arch=compute_{1},code=sm_{1} beside its other targets, so that it holds "
        "machine code for this GPU; it grows by that much.",
        binary, target);
  }
  if (const std::string advice = cache_advice(given); !advice.empty())
    text += " Or " + advice + ", so that only the first run pays.";
  return text;
}

// "cudaFuncGetAttributes on a, b and 3 more kernels"
std::string load_ahead(const Case& given) {
  constexpr size_t kMaxNamed = 3;
  std::string names;
  const size_t named = std::min(given.detail.kernels.size(), kMaxNamed);
  for (size_t index = 0; index < named; ++index) {
    const std::string name = short_kernel_name(given.detail.kernels[index]);
    names += (index == 0 ? "" : ", ") + name.substr(0, name.find('('));
  }
  if (given.detail.kernel_count > named)
    names += fmt::format(" and {} more", format_count(given.detail.kernel_count - named));
  return (given.uses_runtime() ? "cudaFuncGetAttributes on " : "cuFuncLoad on ") + names;
}

bool loads_eagerly(const Case& given) {
  return given.fact("module-loading") == "eager" || given.fact("CUDA_MODULE_LOADING") == "EAGER";
}

std::string load_remedy(const Case& given) {
  const FirstCall& detail = given.detail;
  if (given.process.info.level == "light" && given.finding.worst > kLongEnoughForJit && detail.held == 0 &&
      detail.owner.empty() && given.finding.count == 1) {
    return "run this work once at start-up, on scratch data. A load this slow may be PTX compilation: level "
           "full would tell, and name the flag that removes it.";
  }
  if (detail.kernels.empty() && !given.uses_runtime() && detail.owner.empty())
    return std::string("load this code once, at start-up, outside the timed path.") + kOnlyMoves;
  if (!given.launches_own_kernel() || detail.kernels.empty() || loads_eagerly(given)) {
    // Eager loading of a framework's tens of thousands of kernels would cost far more than it saves.
    return std::string(kWarmUp) + kOnlyMoves;
  }
  const std::string setting = given.fact("CUDA_MODULE_LOADING");
  return fmt::format(
      "at start-up, before the GPU is busy, call {}. Or set CUDA_MODULE_LOADING=EAGER (it was {}), which "
      "loads every kernel at start-up, and so takes longer there and uses more GPU memory.",
      load_ahead(given),
      !setting.empty()                   ? setting
      : given.process.info.is_imported() ? "probably lazy"
                                         : "unset, so lazy");
}

std::string stack_remedy(const Case& given) {
  const uint32_t bytes = given.detail.stack_bytes;
  const std::string call = given.uses_runtime()
                               ? fmt::format("cudaDeviceSetLimit(cudaLimitStackSize, {})", bytes)
                               : fmt::format("cuCtxSetLimit(CU_LIMIT_STACK_SIZE, {})", bytes);
  // Once the stack is there, the kernel's own load would wait for the GPU in just the same way.
  const std::string load = loads_eagerly(given) || given.detail.kernels.empty() ? ""
                           : given.launches_own_kernel()                        ? ", and " + load_ahead(given)
                                                         : ", and run the kernel once on scratch data";
  return fmt::format(
      "at start-up, call {}{}. The GPU then holds that stack for every thread that it can run, as it does "
      "from this launch on anyway. A smaller local array avoids both.",
      call, load);
}

struct CompilerAdvice {
  std::string_view compiler;
  std::string_view against_variants;
  std::string_view cache;
  bool pads = false;
};

constexpr auto kCompilerAdvice = std::to_array<CompilerAdvice>({
    {"Triton", "pass what changes as an ordinary argument, not a constexpr, and list it in do_not_specialize",
     "TRITON_CACHE_DIR"},
    {"torch.compile",
     "mark the sizes that change with torch._dynamo.mark_dynamic (TORCH_LOGS=recompiles names them)",
     "TORCHINDUCTOR_CACHE_DIR"},
    {"XLA", "pad inputs to a few fixed shapes (JAX_EXPLAIN_CACHE_MISSES=1 says what changed)",
     "JAX_COMPILATION_CACHE_DIR", true},
    {"cuDNN", "pad inputs to a few fixed shapes, since cuDNN builds a plan for each", "", true},
    {"CuPy", "pass what changes as an argument, not in the source", "CUPY_CACHE_DIR"},
});

std::string compile_remedy(const Case& given) {
  const auto* found = std::ranges::find(kCompilerAdvice, given.detail.owner, &CompilerAdvice::compiler);
  const CompilerAdvice advice =
      found != kCompilerAdvice.end()
          ? *found
          : CompilerAdvice{"", "pass what changes as an argument, not in the source", ""};
  if (given.detail.owner == "cuDNN" && given.in_python() &&
      given.detail.recompiled.find("_sdpa_") != std::string::npos) {
    return std::string(
               "cuDNN builds an attention kernel for each sequence length. In PyTorch, "
               "torch.backends.cuda.enable_cudnn_sdp(False) picks one that needs no building, and may run a "
               "little slower and round differently. Or pad to a few fixed lengths, with a static cache.") +
           kMaskPadding;
  }
  if (!given.detail.recompiled.empty() || (given.finding.after_warmup && given.finding.count > 1)) {
    return fmt::format(
        "{}; the kernel may then run a little slower.{} Or run every variant once at start-up, on scratch "
        "data.",
        advice.against_variants, advice.pads ? kMaskPadding : "");
  }
  std::string text = std::string(kWarmUp) + kOnlyMoves;
  if (!advice.cache.empty())
    text += fmt::format(" Later runs pay less if {} names a private folder that is kept.", advice.cache);
  return text;
}

std::string tuning_remedy(const Case& given) {
  const std::string& owner = given.detail.owner;
  const bool by_cudnn = owner == "cuDNN" || (owner.empty() && given.in_python());
  const std::string off = by_cudnn && given.in_python() ? "set torch.backends.cudnn.benchmark = False"
                          : owner == "Triton"           ? "keep sizes that change out of the autotuner's key"
                                                        : "turn the autotuner off";
  return "each new shape is tuned. Pad inputs to a few shapes and run those at start-up, on scratch data; "
         "or " +
         off + ", which may pick kernels that are slower or round differently." + kMaskPadding;
}

bool plans_for_each_size(const Case& given) {
  constexpr uint64_t kOften = 4;
  const Cause cause = given.finding.leading_cause();
  return given.detail.owner.starts_with("cu") && given.finding.after_warmup &&
         given.finding.count >= kOften && (cause == Cause::LibraryInit || cause == Cause::PtxJit);
}

}  // namespace

std::string remedy(const Finding& finding, const FirstCall& detail, const ProcessSummary& process) {
  const Case given{finding, detail, process};
  if (plans_for_each_size(given)) {
    return detail.owner +
           " does this for each new size, and each new handle or plan. Make those for the usual sizes at "
           "start-up, and keep them. Padding inputs to a few sizes helps too, but changes the result of an "
           "operation such as an FFT.";
  }
  switch (finding.leading_cause()) {
    case Cause::DriverInit:
    case Cause::ContextCreate:
      return start_up_remedy(given);
    case Cause::PtxJit:
      return jit_remedy(given);
    case Cause::ModuleLoad:
    case Cause::FunctionLoad:
      return load_remedy(given);
    case Cause::HostCompile:
      return compile_remedy(given);
    case Cause::Autotune:
      return tuning_remedy(given);
    case Cause::StackGrowth:
      return stack_remedy(given);
    case Cause::DeviceRuntime:
      return std::string(
                 "launch the kernel once at start-up, with nothing to do; eager loading does not cover "
                 "this.") +
             kOnlyMoves + (given.finding.has(Cause::PtxJit) ? " For the PTX, " + jit_remedy(given) : "");
    case Cause::GraphSetup:
      return std::string("instantiate each graph at start-up, and call cudaGraphUpload on it.") + kOnlyMoves;
    case Cause::LibraryInit:
      if (finding.starts_cuda()) return start_up_remedy(given);
      if (detail.owner.empty() && is_python_package(detail.library))
        return std::string(
                   "import them at start-up, outside the timed path; python -X importtime names them.") +
               kOnlyMoves;
      if (detail.owner.empty() && !detail.library.empty())
        return "load " + detail.library + " at start-up, outside the timed path." + kOnlyMoves;
      return std::string(
                 "run this work once at start-up, on scratch data, and keep the handles and plans that it "
                 "makes.") +
             kOnlyMoves;
    default:
      return std::string(
                 "make this call once at start-up, outside the timed path, on scratch data if it takes "
                 "any.") +
             kOnlyMoves;
  }
}

}  // namespace coldtrace
