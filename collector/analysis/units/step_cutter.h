#pragma once

#include <functional>

#include "collector/analysis/model/unit.h"
#include "collector/analysis/units/named_ranges.h"
#include "collector/analysis/units/sequence.h"

namespace coldtrace {

// Cuts one lane's log into steps, and into the stretches between its loops.
class StepCutter {
 public:
  struct Context {
    const IntervalSet& tuning;  // An autotuner's trials are no steps.
    const std::deque<StepMarker>& markers;
    std::function<bool(ThreadId)> is_in_other_lane;
    std::set<Key>& known_anchors;
    // `series` is equal for the steps of one loop, and 0 for a stretch outside any.
    std::function<void(Key series, StepSource source, std::span<const Operation> operations, Unit unit)> emit;
  };

  // Whether `cut` has anything to do yet.
  bool is_due(const LaneLog& log) const;
  // Likewise, for a process that is known to be in its loop.
  bool is_worth_cutting(const LaneLog& log) const {
    return sequence_ || has_marked_step_ ||
           log.operations.size() >= 2 * std::max<size_t>(operations_left_, 512);
  }
  // Removes from the log what it emits. Unless `is_final`, it leaves what later operations may yet explain.
  void cut(LaneLog& log, bool is_final, const Context& context);

 private:
  class Pass;

  std::optional<Sequence> sequence_;
  Nanos last_end_ = 0;  // of the latest unit
  size_t operations_left_ = 0;
  bool has_marked_step_ = false;
};

}  // namespace coldtrace
