#pragma once

#include "collector/analysis/baseline.h"
#include "collector/analysis/findings.h"
#include "collector/analysis/step_finder.h"

namespace coldtrace {

// The count and percentiles of a process's steps, and the end of its warm-up.
class StepTally {
 public:
  void set_deadline(Nanos deadline) { deadline_ = deadline; }
  Nanos deadline() const { return deadline_; }

  void count(const Step& step, ThreadId thread, bool cold);
  // Apart from `count`, because telling idleness from a stall may take the rest of the run.
  // A step of start-up can miss a deadline, but would swamp the percentiles.
  void add_time(const Step& step, ThreadId thread, Nanos time, bool is_start_up);
  bool is_steady(const Step& step, ThreadId thread) {
    return tally_of(step, thread).steady_since != kLatestTime;
  }

  std::optional<StepSummary> summary() const;
  uint64_t steps() const { return main_tally().count; }
  bool copies_are_the_loop() const { return &main_tally() == &copies_; }
  // When steady stepping began, or kLatestTime.
  Nanos steady_since() const { return main_tally().steady_since; }

 private:
  struct Tally {
    uint64_t count = 0;
    Percentiles times;
    Histogram histogram;
    StepSeries series;
    uint64_t warm_streak = 0;
    Nanos streak_start = 0;
    Nanos steady_since = kLatestTime;
    uint64_t missed = 0;
    std::deque<DeadlineMiss> misses;
  };

  Tally& tally_of(const Step& step, ThreadId thread);
  const Tally& main_tally() const;

  // Threads that wait each take whole steps, as in a pool. Those that do not are as likely to share
  // them, like a forward and a backward pass, so they are not added up.
  Tally waits_;
  std::map<ThreadId, Tally> repeats_;
  Tally copies_;
  Nanos deadline_ = kLatestTime;
};

}  // namespace coldtrace
