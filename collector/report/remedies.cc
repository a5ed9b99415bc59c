#include "collector/report/remedies.h"

#include <fmt/format.h>

#include "collector/report/first_call_remedies.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

std::string remedy(const Finding& finding, const FirstCall& detail, const ProcessSummary& process) {
  return first_call_remedy(finding, detail, process);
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
