// Fixes for starting CUDA, and for loading code.
#include <fmt/format.h>

#include "collector/analysis/policy.h"
#include "collector/events/base_name.h"
#include "collector/report/advice/advisor.h"
#include "collector/report/advice/start_fixes.h"
#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace::advice {
namespace {

// At level light, a load that takes longer than this may be a compilation of PTX.
constexpr Nanos kLongEnoughForJit = 100 * kMillisecond;

bool uses_runtime(const Subject& given) { return given.finding.api.starts_with("cuda"); }

bool loads_eagerly(const Subject& given) {
  return given.fact("module-loading") == "eager" || given.fact("CUDA_MODULE_LOADING") == "EAGER";
}

// Only then can the program name the kernel in a call.
bool launches_own_kernels(const Subject& given, const FirstCall& detail) {
  return given.speaks("CUDA") && detail.owner.empty() && !detail.kernels.empty() &&
         (!given.finding.site || given.finding.site->via.empty());
}

// "a, b and 3 more"
std::string kernel_list(const FirstCall& detail) {
  constexpr size_t kMaxNamed = 3;
  std::string names;
  const size_t named = std::min(detail.kernels.size(), kMaxNamed);
  for (size_t index = 0; index < named; ++index) {
    const std::string name = short_kernel_name(detail.kernels[index]);
    names += (index == 0 ? "" : ", ") + name.substr(0, name.find('('));
  }
  return detail.kernel_count > named ? names + " and " + format_count(detail.kernel_count - named) + " more"
                                     : names;
}

std::string loading_call(const Subject& given) {
  return uses_runtime(given) ? "cudaFuncGetAttributes" : "cuFuncLoad";
}

Fix load_early(const Subject& given, std::string how) {
  return {"load-early", given.cost(), {{"how", std::move(how)}}};
}

std::string way_to_keep_jit_cache(const Subject& given, JitCache state) {
  if (state == JitCache::Disabled) return "unset CUDA_CACHE_DISABLE";
  if (state == JitCache::Unwritable) return "set CUDA_CACHE_PATH to a private folder that can be written";
  if (state == JitCache::TooSmall) return "raise CUDA_CACHE_MAXSIZE (bytes, up to 4 GiB)";
  return "keep " + (given.fact("jit-cache").empty() ? "the JIT cache" : given.fact("jit-cache")) +
         " between runs";
}

Fixes for_jit(const Subject& given, const FirstCall& detail) {
  const Nanos compiling = given.finding.time_of(Cause::PtxJit);
  if (given.fact("CUDA_FORCE_PTX_JIT") == "1") return {{"unset-force-ptx-jit", compiling}};
  const Device* device = device_of(given.finding, given.process);
  const std::string target = device != nullptr ? fmt::format("{}{}", device->major, device->minor) : "XX";
  const std::string binary = base_name(detail.jit_binary);
  const std::string flag = fmt::format("-gencode arch=compute_{0},code=sm_{0}", target);
  const std::string how =
      binary.empty()
          ? fmt::format("load a cubin for sm_{} in place of the PTX that is made or read at run time", target)
      : detail.jit_binary.find("-packages/") != std::string::npos
          ? fmt::format("install a build of {} for sm_{}, if there is one", binary, target)
          : fmt::format("build {} with {} beside its other targets", binary, flag);
  // A library makes this PTX for the work at hand, so there is nothing to rebuild.
  Fixes fixes = {detail.owner.empty() ? Fix("build-for-gpu", compiling, {{"how", how}, {"flag", flag}})
                                      : warm_up(given)};
  if (detail.jit_cache != JitCache::Hit)
    fixes.push_back({"keep-jit-cache", compiling, {{"how", way_to_keep_jit_cache(given, detail.jit_cache)}}});
  return fixes;
}

Fixes for_load(const Subject& given, const FirstCall& detail) {
  if (given.process.info.level == "light" && given.finding.worst > kLongEnoughForJit && detail.held == 0 &&
      detail.owner.empty() && given.finding.count == 1 && !given.speaks("OpenCL"))
    return {
        warm_up(given),
        investigate("record at level full, which tells whether a load this slow is a compilation of PTX")};
  if (detail.kernels.empty() && !uses_runtime(given) && detail.owner.empty() && !given.speaks("OpenCL"))
    return {load_early(given, "load this code once")};
  // Eager loading of a framework's tens of thousands of kernels would cost far more than it saves.
  if (!launches_own_kernels(given, detail) || loads_eagerly(given)) return {warm_up(given)};
  return {
      {"load-kernels-early", given.cost(), {{"call", loading_call(given)}, {"kernels", kernel_list(detail)}}},
      {"eager-loading", given.cost()}};
}

Fix for_stack(const Subject& given, const FirstCall& detail) {
  // Once the stack is there, the kernel's own load would wait for the GPU in just the same way.
  const std::string load = loads_eagerly(given) || detail.kernels.empty() ? ""
                           : launches_own_kernels(given, detail)
                               ? ", and " + loading_call(given) + " on " + kernel_list(detail)
                               : ", and run the kernel once on scratch data";
  return {"set-stack-limit",
          given.cost(),
          {{"call", uses_runtime(given) ? "cudaDeviceSetLimit" : "cuCtxSetLimit"},
           {"limit", uses_runtime(given) ? "cudaLimitStackSize" : "CU_LIMIT_STACK_SIZE"},
           {"bytes", std::to_string(detail.stack_bytes)},
           {"and_load", load}}};
}

}  // namespace

Fix warm_up(const Subject& given) {
  const std::string_view own = given.dialect.warm_up;
  return {"warm-up", given.cost(), {{"how", std::string(own.empty() ? "run this work once" : own)}}};
}

std::optional<Fix> use_plan(const Subject& given, const FirstCall& detail) {
  const Startup& startup = given.process.startup;
  const Nanos work =
      plannable_time(given.finding) + (detail.jit_binary.empty() ? 0 : given.finding.time_of(Cause::PtxJit));
  if (given.fact("early-start").empty() || !given.fact("plan").empty() || given.process.launches == 0 ||
      !policy::is_most(work, given.cost()) || startup.before_first_call < startup[StartPart::CudaInit].time)
    return std::nullopt;
  Fix fix("plan", given.finding.after_warmup ? work : std::min(work, startup.before_first_call));
  // Code that a library opens or makes just before its use cannot be loaded ahead.
  fix.is_upper_bound = !detail.owner.empty();
  return fix;
}

Fixes for_start(const Subject& given) {
  // Such as a launcher, which only counts the GPUs. Starting CUDA early would give it a context.
  // A process that still runs may just not have come to its first launch.
  const bool has_ended =
      given.process.state == ProcessState::Exited || given.process.state == ProcessState::Vanished;
  if (has_ended && given.process.calls > 0 && given.process.launches + given.process.graph_launches == 0 &&
      !given.finding.has(Cause::ContextCreate))
    return {no_fix("is needed, since this process launches nothing")};
  const std::string& api = given.finding.api;
  const bool is_asked_for = !given.dialect.is_python && (!uses_runtime(given) || api == "cudaFree" ||
                                                         api == "cudaSetDevice" || api == "cudaInitDevice");
  Fixes fixes = given.speaks("OpenCL") ? Fixes() : for_unused_gpus(given);
  if (given.fact("persistence") == "off" && given.finding.has(Cause::DriverInit))
    fixes.emplace_back("persistence-mode");
  if (given.fact("CUDA_MODULE_LOADING") == "EAGER" && given.dialect.is_python)
    fixes.emplace_back("lazy-loading", given.cost() - given.finding.time_of(Cause::DriverInit));
  // Before cudaSetDevice, the call would make a context on GPU 0, which the program may not use.
  const bool has_choice = given.process.info.devices.size() > 1 && !given.dialect.is_python;
  if (!is_asked_for) {
    fixes.push_back({"start-cuda-early",
                     given.cost(),
                     {{"how", given.phrase(&Dialect::start_cuda)},
                      {"after", has_choice ? "cudaSetDevice and any fork" : "any fork"}}});
  }
  if (fixes.empty()) fixes.push_back(no_fix("is possible; every process pays for this once"));
  return fixes;
}

Fixes for_first_call(const Subject& given, const FirstCall& detail) {
  const Cause cause = given.finding.leading_cause();
  if (cause == Cause::HostCompile || cause == Cause::Autotune) return for_compiler(given, detail);
  if (cause == Cause::DriverInit || cause == Cause::ContextCreate ||
      (given.finding.starts_cuda() && (cause == Cause::LibraryInit || loads_eagerly(given))))
    return for_start(given);
  const bool plans = cause == Cause::LibraryInit || (cause == Cause::PtxJit && !detail.owner.empty());
  if (detail.repetition != Repetition::Once && (plans || cause == Cause::GraphSetup))
    return for_repeated_set_up(given, detail);
  switch (cause) {
    case Cause::PtxJit:
      return for_jit(given, detail);
    case Cause::ModuleLoad:
    case Cause::FunctionLoad:
      return for_load(given, detail);
    case Cause::StackGrowth:
      return {for_stack(given, detail)};
    case Cause::DeviceRuntime: {
      Fixes fixes = {warm_up(given)};
      if (policy::is_most(given.finding.time_of(Cause::PtxJit), given.finding.time_of(cause)))
        std::ranges::move(for_jit(given, detail), std::back_inserter(fixes));
      return fixes;
    }
    case Cause::GraphSetup:
      return {given.dialect.is_python ? warm_up(given)
                                      : Fix("upload-graph-early", untraced_graph_cost(given))};
    default:
      if (cause != Cause::LibraryInit || !detail.owner.empty() || detail.library.empty())
        return {warm_up(given)};
      return {load_early(given, is_python_package(detail.library)
                                    ? "import those modules (python -X importtime names them)"
                                    : "load " + detail.library)};
  }
}

}  // namespace coldtrace::advice
