#pragma once

#include "collector/analysis/baseline.h"
#include "collector/analysis/findings.h"
#include "collector/analysis/step_finder.h"

namespace coldtrace {

// The count and percentiles of a process's steps, and the end of its warm-up.
class StepTally {
 public:
  void count(const Step& step, bool cold);
  // Apart from `count`, because telling idleness from a stall may take the rest of the run.
  void add_time(StepStyle style, Nanos time) { tallies_[static_cast<size_t>(style)].times.add(time); }

  std::optional<StepSummary> summary() const;
  uint64_t steps() const { return main_tally().count; }
  // When steady stepping began, or kLatestTime.
  Nanos steady_since() const { return main_tally().steady_since; }
  bool is_steady(StepStyle style) const {
    return tallies_[static_cast<size_t>(style)].steady_since != kLatestTime;
  }

 private:
  struct Tally {
    uint64_t count = 0;
    Percentiles times;
    uint64_t warm_streak = 0;
    Nanos streak_start = 0;
    Nanos steady_since = kLatestTime;
  };

  const Tally& main_tally() const;

  std::array<Tally, kStepStyles> tallies_;
};

}  // namespace coldtrace
