#pragma once

#include "collector/analysis/baseline.h"
#include "collector/analysis/step_finder.h"

namespace coldtrace {

// A time in which nearly every step was much slower than those just before.
struct Shift {
  Interval interval;
  bool lasted_to_end = false;
  uint64_t steps = 0;
  uint64_t with_same_shapes = 0;
  uint64_t with_other_scalars = 0;  // where those had been constant
  Nanos before = 0;                 // the typical step
  Nanos after = 0;
  Nanos worst = 0;
  Nanos time = 0;  // of all its steps
  Load load;       // likewise
  Load usual;      // of one step before it
  Place place;
  StepStyle style = StepStyle::Waits;

  Nanos beyond(Nanos sum, Nanos each) const {
    return static_cast<Nanos>(
        std::max(static_cast<double>(sum) - static_cast<double>(each) * static_cast<double>(steps), 0.0));
  }
  Nanos lost() const { return beyond(time, before); }
};

// Finds abrupt, lasting rises in step time. Slow drift is no shift.
class ShiftFinder {
 public:
  void observe(const Step& step, Nanos time);
  // In order of time. They do not overlap.
  std::vector<Shift> finish();

 private:
  struct Series {
    Baseline times;  // while there is no rise
    Nanos level = 0;
    Baseline levels;
    Load usual;
    Place place;  // with a stack, if any step had one
    int steady_scalars = 0;

    int score = 0;  // slow steps less others, since the rise began
    int best_score = 0;
    Shift rise;     // up to now
    Shift at_best;  // up to its last slow step
    Baseline risen;
  };

  void follow_rise(Series& series, const Step& step, Nanos time);
  void close(Series& series, bool at_end);

  std::unordered_map<Key, Series> series_;
  std::vector<Shift> shifts_;
};

}  // namespace coldtrace
