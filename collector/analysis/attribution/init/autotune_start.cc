#include "collector/analysis/attribution/init/autotune_start.h"

#include <algorithm>

#include "collector/analysis/policy.h"

namespace coldtrace {

void AutotuneStart::observe(const CallContext& context, Nanos usual, bool others_worked) {
  const Call& call = context.call;
  // A backward pass never waits, so what it ran in earlier steps would pass for the first trial.
  if (others_worked && ++open_.turns > policy::kMaxWaitsBetweenTrials) {
    closed_ = {};
    open_ = {.turns = open_.turns};
    timings_ = 0;
  } else if (open_.odd_at == 0 && context.gap.length() >= policy::kMinSegment + 2 * usual) {
    open_.odd_at = context.gap.start + usual;
  }
  if (open_.odd_at == 0 && call.kind == CallKind::Alloc) open_.odd_at = call.start;
  if (call.submits_work()) {
    if (open_.start == 0) open_.start = call.start;
    submitted_since_timing_ = true;
  } else if (call.completes_wait() && (open_.start != 0 || open_.odd_at != 0)) {
    closed_ = {closed_[1], closed_[2], std::exchange(open_, {})};
    ++waits_since_timing_;
  } else if (call.kind == CallKind::Timing && std::exchange(submitted_since_timing_, false)) {
    // With nothing odd to go by, a trial is one run to warm up and one to time.
    const auto* odd = std::ranges::find_if(closed_, [](const Run& run) { return run.odd_at != 0; });
    latest_start_ = odd != closed_.end() ? odd->odd_at : closed_[1].start;
    if (latest_start_ == 0) latest_start_ = call.start;
    if (std::exchange(waits_since_timing_, 0) > policy::kMaxWaitsBetweenTrials) timings_ = 0;
    if (timings_++ == 0) chain_start_ = latest_start_;
  }
}

}  // namespace coldtrace
