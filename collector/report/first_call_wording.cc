#include "collector/report/first_call_wording.h"

#include <fmt/format.h>

#include "collector/events/base_name.h"
#include "collector/frameworks/stack_role.h"
#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

std::string from_binary(const std::string& binary, const FirstCall& detail) {
  if (!binary.empty()) return " from " + base_name(binary);
  return detail.owner.empty() ? "" : " for " + detail.owner;
}

std::string cache_story(JitCache state, const ProcessInfo& info) {
  const std::string folder = info.fact("jit-cache");
  switch (state) {
    case JitCache::Disabled:
      return "CUDA_CACHE_DISABLE has turned the JIT cache off";
    case JitCache::Unwritable:
      return folder.empty() ? "there is no JIT cache, since HOME is not set"
                            : "the JIT cache " + folder + " cannot be written";
    case JitCache::TooSmall:
      return "the JIT cache did not take the result, so it is too small or its disk is full";
    case JitCache::Empty:
      return "the JIT cache was empty";
    case JitCache::Missed:
      return "the JIT cache held nothing for this PTX and driver";
    default:
      return "level full would tell whether the JIT cache had it";
  }
}

std::string jit_evidence(const FirstCall& detail, const ProcessInfo& info) {
  const JitCache state = detail.jit_cache;
  const std::string limit = info.fact("CUDA_CACHE_MAXSIZE");
  if (state == JitCache::Hit)
    return "fetching compiled PTX" + from_binary(detail.jit_binary, detail) + " out of the JIT cache";
  return "compiling PTX" + from_binary(detail.jit_binary, detail) + "; " + cache_story(state, info) +
         (limit.empty() ? "" : " (CUDA_CACHE_MAXSIZE limits it to " + limit + " bytes)");
}

std::string library_evidence(const FirstCall& detail) {
  if (detail.library == kSomeModule) return "importing Python modules";
  if (is_python_package(detail.library))
    return "importing Python modules, such as those of " + detail.library;
  if (!detail.library.empty())
    return (detail.owner.empty() ? "" : detail.owner + " setting itself up, and ") +
           "opening libraries such as " + detail.library;
  return (detail.owner.empty() ? "the framework" : detail.owner) + " setting itself up on the host";
}

std::string function_evidence(const Finding& finding, const FirstCall& detail) {
  if (2 * detail.held > finding.lost) {
    return fmt::format("loading the kernel, which had to wait until {} had finished",
                       detail.blocker.empty() ? "the work on other streams"
                                              : short_kernel_name(detail.blocker) + " on another stream");
  }
  return detail.kernel_count > 1 ? "readying kernels for their first launch"
                                 : "readying the kernel for its first launch";
}

std::string subject_of(const Finding& finding, const FirstCall& detail) {
  const Cause cause = finding.leading_cause();
  const std::string kernel = finding.kernel.empty() ? "" : " " + short_kernel_name(finding.kernel);
  if (cause == Cause::HostCompile)
    return detail.kernel_count == 1 ? "compiling" + kernel : "compiling kernels";
  if (!detail.owner.empty() && !finding.starts_cuda()) return "setting up " + detail.owner;
  if (detail.in_gap && detail.library.empty() && cause == Cause::LibraryInit)
    return "setting up the framework";
  if (detail.in_gap) return "loading " + (detail.library.empty() ? "a library" : detail.library);
  return kernel.empty() ? call_name(finding) : "launching" + kernel;
}

}  // namespace

std::string_view jit_cache_name(JitCache state) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"", "hit", "disabled", "unwritable", "too-small", "empty", "missed"});
  return kNames[static_cast<size_t>(state)];
}

std::string title(const Finding& finding, const FirstCall& detail) {
  const std::string when = finding.after_warmup ? " after warm-up" : "";
  const std::string worst = format_time(finding.worst);
  const std::string cost =
      finding.count == 1 ? worst : fmt::format("{} in all, the worst {}", format_time(finding.lost), worst);
  const Cause cause = finding.leading_cause();
  if (finding.starts_cuda() && (!detail.owner.empty() || (finding.site && !finding.site->via.empty())))
    return fmt::format("First call{}: starting {} took {}", when,
                       finding.api.starts_with("cl") && !detail.only_probed_opencl ? "OpenCL" : "CUDA",
                       format_time(finding.lost));
  if (cause == Cause::Autotune) {
    return fmt::format("Autotuning{}: {} took {}", when, counted(finding.count, "search", "searches"), cost);
  }
  if (cause == Cause::HostCompile && !detail.recompiled.empty()) {
    return fmt::format("Recompilation{}: {} took {}", when, counted(finding.count, "stall", "stalls"), cost);
  }
  if (cause == Cause::LibraryInit && detail.owner.empty() && is_python_package(detail.library))
    return fmt::format("Python imports{}: {} took {}", when, counted(finding.count, "stall", "stalls"), cost);
  if (finding.count > 1) {
    const std::string into = !detail.owner.empty() ? detail.owner : base_name(detail.binary);
    return fmt::format("First calls{}: {} {}{} took {}", when, format_count(finding.count),
                       cause == Cause::HostCompile || detail.in_gap ? "stalls" : "calls",
                       into.empty() ? "" : " in " + into, cost);
  }
  if (2 * detail.held > finding.lost)
    return fmt::format("First call{}: {} held up its stream for {}", when, subject_of(finding, detail),
                       worst);
  const std::string later = finding.typical && cause != Cause::HostCompile
                                ? " (later ones " + format_time(*finding.typical) + ")"
                                : "";
  return fmt::format("First call{}: {} took {}{}", when, subject_of(finding, detail), worst, later);
}

std::string first_call_evidence(const Finding& finding, const FirstCall& detail, Cause cause,
                                const ProcessInfo& info) {
  switch (cause) {
    case Cause::DriverInit:
      return "driver initialisation";
    case Cause::ContextCreate:
      return info.fact("module-loading") == "eager"
                 ? "context creation, which loads all GPU code under eager loading"
                 : "context creation";
    case Cause::ModuleLoad:
      return "loading GPU code" + from_binary(detail.binary, detail);
    case Cause::FunctionLoad:
      return function_evidence(finding, detail);
    case Cause::PtxJit:
      return jit_evidence(detail, info);
    case Cause::HostCompile:
      if (is_about_opencl(finding, info))
        return "compiling OpenCL code, in a build or before a kernel's first run";
      return detail.owner.empty()
                 ? "making GPU code on the host, just before loading it"
                 : detail.owner + " compiling GPU code on the host, or fetching it from its cache";
    case Cause::Autotune:
      return fmt::format(
          "{} timing {}{}", detail.owner.empty() ? "the framework" : detail.owner,
          detail.trials == 0 ? "candidate kernels" : counted(detail.trials, "trial run", "trial runs"),
          10 * detail.compiling_trials > finding.lost
              ? ", with " + format_time(detail.compiling_trials) + " to compile and load the candidates"
              : "");
    case Cause::LibraryInit:
      return library_evidence(detail);
    case Cause::StackGrowth:
      return fmt::format("growing each GPU thread's stack to {} bytes, for which the GPU has to be idle",
                         format_count(detail.stack_bytes));
    case Cause::DeviceRuntime:
      return "setting up what the kernel needs for printf, malloc or launches of its own";
    case Cause::GraphSetup:
      return "capturing or instantiating a graph, or uploading it at its first launch";
    case Cause::Allocation:
      return "getting memory in the same steps";
    case Cause::HostBusy:
      return "extra work on the host in the same steps";
    default:
      return "inside " + call_name(finding) + "; cause unknown";
  }
}

std::vector<std::string> first_call_notes(const FirstCall& detail) {
  constexpr size_t kMaxVictims = 3;
  std::vector<std::string> notes;
  if (!detail.recompiled.empty())
    notes.push_back(fmt::format("{} was compiled {} times in this run", short_kernel_name(detail.recompiled),
                                format_count(detail.compilations)));
  for (size_t index = 0; index < std::min(detail.victims.size(), kMaxVictims); ++index) {
    const Victim& victim = detail.victims[index];
    const std::string how = !victim.api.empty()     ? "in " + victim.api
                            : victim.kernel.empty() ? "for its work to start"
                                                    : "for " + short_kernel_name(victim.kernel) + " to start";
    notes.push_back(
        fmt::format("meanwhile thread {} waited {} {}", victim.thread, format_time(victim.waited), how));
  }
  if (detail.victims.size() > kMaxVictims)
    notes.back() += fmt::format(", and so did {} more", detail.victims.size() - kMaxVictims);
  return notes;
}

}  // namespace coldtrace
