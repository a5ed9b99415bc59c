#include "collector/analysis/detectors/detectors.h"

#include "collector/analysis/attribution/device_causes.h"
#include "collector/analysis/detectors/bottleneck.h"
#include "collector/analysis/detectors/hidden_sync.h"
#include "collector/analysis/detectors/idle_wake.h"
#include "collector/analysis/detectors/shift.h"
#include "collector/analysis/detectors/spike.h"

namespace coldtrace {
namespace {

void explain_slow_device(Stall& stall, const GpuRecord& gpus) {
  const auto share = std::ranges::find(stall.causes, Cause::DeviceSlow, &CauseShare::cause);
  if (share == stall.causes.end()) return;
  share->cause = why_device_was_slow(gpus, stall.interval, stall.evidence);
  share->measured = share->cause == Cause::DeviceSlow;
  if (stall.cause == Cause::DeviceSlow) stall.cause = share->cause;
}

}  // namespace

std::vector<Finding> run_detectors(const Account& account, const FirstCalls& first_calls,
                                   const DetectorContext& context) {
  std::vector<Finding> findings;
  const auto add = [&findings](std::vector<Finding> more) {
    std::ranges::move(more, std::back_inserter(findings));
  };
  std::vector<Stall> stalls = account.stalls(context.warm_since);
  for (Stall& stall : stalls) explain_slow_device(stall, context.gpus);
  add(first_calls.findings(stalls, context));
  const Series* main = account.main_series();
  for (const auto& [key, series] : account.series()) add(find_hidden_syncs(series, &series == main, context));
  for (const auto& [key, series] : account.series()) {
    if (&series == main || series.count() >= policy::kShiftSteps)
      add(find_idle_wakes(series.wake_curves(), stalls, context));
  }
  add(find_bottlenecks(account, context));
  if (main != nullptr) add(find_shifts(main->levels(), stalls, context));
  add(find_spikes(std::move(stalls), context));
  return findings;
}

void explain_misses(std::vector<DeadlineMiss>& misses, std::span<const Finding> findings) {
  for (const Finding& finding : findings) {
    const auto* spike = std::get_if<Spike>(&finding.detail);
    if (spike == nullptr || !spike->shift) continue;
    for (DeadlineMiss& miss : misses) {
      const bool in_shift = std::ranges::any_of(
          spike->moments, [&](const Interval& shift) { return overlap(shift, miss.step) > 0; });
      if (in_shift && traits_of(miss.cause).has(CauseTraits::kUnexplained))
        miss.cause = finding.leading_cause();
    }
  }
}

}  // namespace coldtrace
