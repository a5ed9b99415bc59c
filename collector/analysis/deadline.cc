#include "collector/analysis/deadline.h"

namespace coldtrace {
namespace {

// The cause of a finding that is about all the steps in some time.
Cause standing_cause(const DeadlineMiss& miss, std::span<const Finding> findings) {
  for (const Finding& finding : findings) {
    const auto* spike = std::get_if<Spike>(&finding.detail);
    const auto holds_it = [&](const Interval& shift) { return overlap(shift, miss.step) > 0; };
    if (spike != nullptr && spike->shift && std::ranges::any_of(spike->moments, holds_it))
      return finding.leading_cause();
  }
  for (const Finding& finding : findings) {
    const auto* wake = std::get_if<IdleWake>(&finding.detail);
    if (wake != nullptr && miss.idle_before >= wake->threshold && 4 * finding.worst > miss.time)
      return finding.leading_cause();
    const bool fills_step =
        std::holds_alternative<HiddenSync>(finding.detail) && 2 * finding.typical.value_or(0) > miss.time;
    if (fills_step && miss.step.end > finding.first_at) return finding.leading_cause();
  }
  return Cause::Unknown;
}

}  // namespace

void explain_misses(std::vector<DeadlineMiss>& misses, const std::vector<Stall>& stalls,
                    const FirstCalls& first_calls, std::span<const Finding> findings) {
  if (misses.empty()) return;
  std::ranges::stable_sort(misses, {}, [](const DeadlineMiss& miss) { return miss.step.start; });
  std::map<std::pair<ThreadId, Nanos>, const Stall*> by_step;
  for (const Stall& stall : stalls) by_step[{stall.thread, stall.step_start}] = &stall;
  for (DeadlineMiss& miss : misses) {
    CauseShare share = first_calls.main_cause_in(miss.step);
    const auto found = by_step.find({miss.thread, miss.step.start});
    if (found != by_step.end() && found->second->lost() > 2 * share.time)
      share = {found->second->cause(), found->second->lost()};
    miss.cause = share.cause != Cause::Unknown ? share.cause : standing_cause(miss, findings);
  }
}

void count_pauses_as_stalls(StepSummary& steps, const std::vector<Stall>& stalls, Nanos deadline) {
  const auto start_of = [](const DeadlineMiss& miss) { return miss.step.start; };
  for (const Stall& stall : stalls) {
    if (!stall.step_index) continue;
    steps.worst = std::max(steps.worst, stall.time);
    if (stall.time <= deadline) continue;
    auto miss = std::ranges::lower_bound(steps.misses, stall.step_start, {}, start_of);
    if (miss == steps.misses.end() || miss->step.start != stall.step_start) {
      miss = steps.misses.emplace(miss);
      ++steps.missed;
    }
    *miss = {{stall.step_start, stall.step_start + stall.time}, stall.thread, stall.time, 0, stall.cause()};
  }
}

}  // namespace coldtrace
