#include "collector/report/bottleneck_wording.h"

#include <fmt/format.h>

#include <cmath>

#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/stack_role.h"
#include "collector/report/job_wording.h"
#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxOperationsNamed = 3;

std::string rounded_count(double count) { return format_count(static_cast<uint64_t>(std::llround(count))); }

std::string gpu_title(const Bottleneck& detail) {
  if (detail.uploaded != 0)
    return fmt::format("each step uploads {}, which takes {} of it", format_bytes(detail.uploaded),
                       format_percent(detail.share()));
  if (!detail.gpu_busy) return "each step mostly waits for the GPU";
  return "the GPU is busy for " + format_percent(std::min(ratio(*detail.gpu_busy, detail.step), 1.0)) +
         " of a usual step";
}

std::string input_evidence(const Bottleneck& detail) {
  if (detail.has_no_workers)
    return "the DataLoader has no workers, so the loop's own thread prepares each batch";
  if (!detail.workers_busy)
    return "waiting for input; the trace does not show whether its producers were busy";
  const std::string who = detail.workers > 0 ? counted(detail.workers, "worker", "workers") : "other threads";
  return fmt::format(
      "waiting for {}, which ran for {} of that time{}", who, format_percent(*detail.workers_busy),
      policy::is_most(*detail.workers_busy, 1) ? "" : ", and otherwise waited too, as for storage");
}

std::string gpu_evidence(const Bottleneck& detail) {
  if (detail.uploaded != 0)
    return "other threads staging that data, and copying it before the kernels can start";
  if (detail.gain == 0) return "the GPU's own work, with no setting or copy that would shorten it";
  return detail.gain == detail.tf32_gain ? "fp32 matrix products that do not use the tensor cores"
                                         : "copies during which no kernel runs";
}

// "81% matrix products, 9% element-wise work"; empty if the names tell nothing.
std::string operations_text(const StepSummary& steps) {
  std::vector<std::pair<Nanos, std::string_view>> operations;
  Nanos total = 0;
  for (const auto& [name, time] : steps.operations) {
    total += time;
    if (!name.empty()) operations.emplace_back(time, name);
  }
  std::ranges::sort(operations, std::greater());
  std::vector<std::string> parts;
  for (const auto& [time, name] : operations) {
    if (parts.size() < kMaxOperationsNamed && ratio(time, total) >= policy::kLargeShare)
      parts.push_back(fmt::format("{} {}", format_percent(ratio(time, total)), name));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string kernel_text(const StepSummary::Kernel& kernel) {
  return fmt::format("{} in {}", format_time(kernel.time),
                     kernel.name.empty() ? "graphs" : short_kernel_name(kernel.name));
}

}  // namespace

std::string title(const Finding& finding, const Bottleneck& detail) {
  if (detail.late) return late_rank_title(detail, *detail.late);
  const std::string lead = "Bottleneck: ";
  const std::string gain = format_time(detail.gain);
  switch (finding.leading_cause()) {
    case Cause::InputWait:
      return lead + fmt::format("each step waits {} for {}", gain,
                                detail.in_loader ? "the DataLoader" : "its input");
    case Cause::LaunchBound:
      return lead + fmt::format("the GPU waits for the host's {} {} a step", rounded_count(detail.launches),
                                std::llround(detail.launches) == 1 ? "launch" : "launches");
    case Cause::FrequentSync:
      return lead + fmt::format("each step waits for the GPU {} times, which costs {}",
                                rounded_count(detail.waits), gain);
    case Cause::HostBound:
      return lead + fmt::format("the GPU waits {} a step for work on the host", gain);
    case Cause::CollectiveBound:
      return lead + fmt::format("each step waits {} for collectives", gain);
    default:
      return lead + gpu_title(detail);
  }
}

std::string evidence(const Finding& finding, const Bottleneck& detail) {
  if (detail.late) return late_rank_evidence(*detail.late);
  switch (finding.leading_cause()) {
    case Cause::InputWait:
      return input_evidence(detail);
    case Cause::LaunchBound:
      if (!detail.gpu_busy) return "dispatching and launching kernels one at a time";
      return fmt::format(
          "launching kernels that run for {} on average, so the GPU is busy for {} of the step",
          format_time(scaled(*detail.gpu_busy, 1 / std::max(detail.launches, 1.0))),
          format_percent(std::min(ratio(*detail.gpu_busy, detail.step), 1.0)));
    case Cause::FrequentSync:
      return fmt::format("{}, after each of which the GPU is idle until the host has caught up",
                         detail.fetches ? "fetching values one at a time" : "waits");
    case Cause::HostBound:
      return fmt::format("{}, while the GPU has nothing queued",
                         detail.is_asleep ? "a sleep or another wait of the host's" : "the host's own work");
    case Cause::CollectiveBound:
      return "communication that no computation hides";
    default:
      return gpu_evidence(detail);
  }
}

std::vector<std::string> notes(const Finding& finding, const Bottleneck& detail,
                               const ProcessSummary& process) {
  if (detail.late) return late_rank_notes(*detail.late);
  std::vector<std::string> lines;
  const Cause cause = finding.leading_cause();
  for (const auto& [site, share] : detail.lines) {
    if (cause == Cause::InputWait) break;
    const bool names_library = cause == Cause::HostBound && !site.via.empty();
    lines.push_back(fmt::format("{} of the sampled {} in {}{}", format_percent(share),
                                cause == Cause::HostBound ? "time is" : "waits are", place_of(site),
                                names_library ? ", inside " + site.via.front() : ""));
  }
  if (cause == Cause::GpuBound && detail.uploaded == 0 && process.steps) {
    if (const std::string operations = operations_text(*process.steps); !operations.empty())
      lines.push_back("the kernels' time is " + operations);
    for (const StepSummary::Kernel& kernel :
         std::span(process.steps->kernels)
             .first(std::min(process.steps->kernels.size(), kMaxOperationsNamed)))
      lines.push_back(kernel_text(kernel));
  }
  if (detail.gain > 0)
    lines.push_back(
        fmt::format("untraced, a step takes about {}; {} it takes {} {}", format_time(detail.step),
                    cause == Cause::LaunchBound ? "as a graph" : "with the fix",
                    detail.is_upper_bound ? "at best" : "about", format_time(detail.step - detail.gain)));
  if (detail.next)
    lines.push_back(fmt::format("next comes {}, where a fix would save up to {} a step",
                                cause_name(detail.next->cause), format_time(detail.next->time)));
  return lines;
}

std::string bottleneck_line(const Finding& finding, const ProcessSummary& process) {
  std::string line = title_of(finding);
  if (finding.leading_cause() != Cause::GpuBound || !process.steps || process.steps->kernels.empty())
    return line + ".";
  const std::string operations = operations_text(*process.steps);
  return line + ": " + (operations.empty() ? kernel_text(process.steps->kernels.front()) : operations) + ".";
}

}  // namespace coldtrace
