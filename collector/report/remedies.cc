#include "collector/report/remedies.h"

#include <fmt/format.h>

#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr Nanos kLongEnoughForJit = 100 * kMillisecond;
constexpr std::string_view kOnlyMoves = " This moves the cost; it does not remove it.";

Cause leading_cause(const Finding& finding) {
  for (const CauseShare& share : finding.causes) {
    if (share.cause != Cause::Tracer) return share.cause;
  }
  return Cause::Tracer;
}

bool is_python(const ProcessSummary& process) { return process.info.fact("program").starts_with("python"); }

std::string start_up_remedy(const Finding& finding, const ProcessSummary& process) {
  if (is_python(process)) {
    return "run one small GPU operation at start-up, outside the timed path." + std::string(kOnlyMoves);
  }
  const bool asked_for = !finding.api.starts_with("cuda") || finding.api == "cudaFree" ||
                         finding.api == "cudaSetDevice" || finding.api == "cudaInitDevice";
  if (asked_for) return "keep this call at start-up, outside the timed path; every process pays for it once.";
  return "call cudaFree(0) at start-up, outside the timed path." + std::string(kOnlyMoves);
}

std::string jit_remedy(const Finding& finding, const FirstCall& detail, const ProcessSummary& process) {
  if (process.info.fact("CUDA_FORCE_PTX_JIT") == "1") {
    return "unset CUDA_FORCE_PTX_JIT, which makes the driver ignore the machine code in every binary.";
  }
  const Device* device = device_of(finding, process);
  const std::string target = device != nullptr ? fmt::format("{}{}", device->major, device->minor) : "XX";
  if (detail.binary.empty()) {
    return fmt::format(
        "this PTX is made or read at run time. Load a cubin for sm_{} instead, or keep the JIT cache "
        "(CUDA_CACHE_PATH) between runs.",
        target);
  }
  return fmt::format(
      "build {0} with -gencode arch=compute_{1},code=sm_{1}, so that it holds machine code for this GPU.",
      base_name(detail.binary), target);
}

std::string load_remedy(const Finding& finding, const ProcessSummary& process) {
  if (process.info.level == "light" && finding.worst > kLongEnoughForJit) {
    return "run this work once at start-up. A load this slow may be PTX compilation: level full would tell, "
           "and "
           "name the flag that removes it.";
  }
  const std::string warm_up = finding.count > 1 || is_python(process) ? "run this work once at start-up"
                                                                      : "launch the kernel once at start-up";
  if (!finding.api.starts_with("cuda") && finding.kernel.empty()) {
    return "load this code once, at start-up, outside the timed path." + std::string(kOnlyMoves);
  }
  if (process.info.fact("CUDA_MODULE_LOADING") == "EAGER")
    return warm_up + ", outside the timed path." + std::string(kOnlyMoves);
  return warm_up +
         ", or set CUDA_MODULE_LOADING=EAGER, which loads every kernel at start-up and so takes longer "
         "there and uses more GPU memory.";
}

std::string remedy(const Finding& finding, const FirstCall& detail, const ProcessSummary& process) {
  switch (leading_cause(finding)) {
    case Cause::DriverInit:
    case Cause::ContextCreate:
      return start_up_remedy(finding, process);
    case Cause::PtxJit:
      return jit_remedy(finding, detail, process);
    case Cause::ModuleLoad:
    case Cause::FunctionLoad:
      if (detail.jit_cache_hit && !detail.binary.empty()) return jit_remedy(finding, detail, process);
      return load_remedy(finding, process);
    default:
      return "make this call once at start-up, outside the timed path." + std::string(kOnlyMoves);
  }
}

std::string remedy(const Finding& finding, const Spike& detail, const ProcessSummary& /*process*/) {
  if (!finding.causes.empty() && finding.causes[0].cause == Cause::Tracer) {
    return "none is needed; these are not there when the program runs untraced.";
  }
  if (detail.extra_call) {
    return fmt::format("take {} out of the loop: do it once at start-up, and keep what it makes.",
                       finding.api);
  }
  const std::string pin = "give the thread a core of its own (taskset), away from other work.";
  if (!detail.period) return "look for other processes on this core or GPU; to rule out the first, " + pin;
  if (!detail.period->time) {
    return fmt::format(
        "find what the loop does every {} steps (logging, a checkpoint), and move it to another thread.",
        format_number(detail.period->steps.value_or(0)));
  }
  return fmt::format("find what runs every {}. If it is in this loop, move it to another thread; if not, {}",
                     format_time(*detail.period->time), pin);
}

std::string remedy(const Finding& /*finding*/, const Misaligned& detail, const ProcessSummary& /*process*/) {
  const std::string fix = "round sub-allocation offsets up to 256 bytes";
  return detail.measured ? fix + "." : fix + " and compare the kernel's time; many offsets cost nothing.";
}

}  // namespace

std::string remedy_for(const Finding& finding, const ProcessSummary& process) {
  return std::visit([&](const auto& detail) { return remedy(finding, detail, process); }, finding.detail);
}

}  // namespace coldtrace
