// Fixes for what limits every step.
#include <cmath>

#include "collector/report/advice/advisor.h"

namespace coldtrace::advice {
namespace {

Fix for_input(const Subject& given, const Bottleneck& detail) {
  if (!detail.in_loader)
    return investigate("add producers for the queue that the loop waits on, or make each item cheaper");
  const std::string how = detail.has_no_workers ? "give the DataLoader workers, with num_workers"
                          : detail.workers > 0  ? "raise num_workers from " + std::to_string(detail.workers)
                                                : "raise num_workers";
  return {"more-workers", given.cost(), {{"how", how}}};
}

Fix for_waits(const Subject& given, const Bottleneck& detail) {
  const std::string_view own = fix_for_fetches_in(given.finding.site ? &*given.finding.site : nullptr);
  const std::string how =
      !own.empty() ? std::string(own)
      : detail.fetches
          ? given.phrase(&Dialect::fetch_less_often)
          : "drop those waits, since work in one stream runs in order anyway, and wait only where "
            "the host needs a result";
  return {"fetch-less-often", given.cost(), {{"how", how}}};
}

Fix for_launches(const Subject& given, const Bottleneck& detail) {
  if (detail.gain == 0) return no_fix("is known; the step already has the fewest launches that it can");
  if (given.speaks("OpenCL")) return investigate("merge the small kernels, or give each one more work");
  const char* condition = detail.launches_graphs
                              ? "if the launches beside its graphs are the same in each step"
                          : std::llround(detail.waits) > 1
                              ? "if the step's waits can stay between graphs, since none can be inside one"
                              : "";
  return Fix("use-graph", given.cost(), {{"how", given.phrase(&Dialect::use_graph)}}).only(condition);
}

Fix enable_tf32(const Subject& given, const Bottleneck& detail) {
  Fix fix("enable-tf32", detail.tf32_gain * static_cast<Nanos>(given.finding.count),
          {{"how", given.phrase(&Dialect::enable_tf32)}});
  fix.is_upper_bound = true;
  return fix;
}

Fixes for_gpu(const Subject& given, const Bottleneck& detail) {
  if (detail.uploaded != 0) return {upload_once(given)};
  const auto steps = static_cast<Nanos>(given.finding.count);
  Fixes fixes;
  if (detail.tf32_gain > 0) fixes.push_back(enable_tf32(given, detail));
  if (detail.overlap_gain > 0)
    fixes.push_back(Fix("overlap-copies", detail.overlap_gain * steps)
                        .only("if a step's data does not depend on the step before"));
  std::ranges::stable_sort(fixes, std::greater(), &Fix::saving);
  if (fixes.empty()) fixes.push_back(no_fix("is needed on the host; only faster kernels would help"));
  return fixes;
}

Fixes for_cause(const Subject& given, const Bottleneck& detail) {
  switch (given.finding.leading_cause()) {
    case Cause::InputWait:
      return {for_input(given, detail)};
    case Cause::FrequentSync:
      return {for_waits(given, detail)};
    case Cause::LaunchBound:
      return {for_launches(given, detail)};
    case Cause::HostBound:
      return {{"hide-host-work",
               given.cost(),
               {{"where", detail.hides_gpu_work
                              ? "or on other threads or processes"
                              : "on another thread or process, or between a step's launches and its wait"}}}};
    case Cause::CollectiveBound:
      return {{"communicate-less-often", given.cost(), {{"how", given.phrase(&Dialect::communicate_less)}}}};
    default:
      return for_gpu(given, detail);
  }
}

}  // namespace

Fixes for_bottleneck(const Subject& given, const Bottleneck& detail) {
  if (detail.late) return {for_late_rank(*detail.late)};
  Fixes fixes = for_cause(given, detail);
  for (Fix& fix : fixes) fix.is_upper_bound = detail.is_upper_bound;
  // A setting is easier to change than a loop, so it is worth knowing of even if it is not the bottleneck's
  // fix.
  if (detail.next && detail.next->cause == Cause::GpuBound && detail.next->time == detail.tf32_gain)
    fixes.push_back(enable_tf32(given, detail));

  return fixes;
}

}  // namespace coldtrace::advice
