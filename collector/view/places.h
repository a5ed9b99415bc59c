// The times that a page shows in full.
#pragma once

#include "collector/view/launch_examples.h"
#include "collector/view/slice_pool.h"
#include "collector/view/time_axis.h"

namespace coldtrace {

// Where a finding's timeline opens, on its process's clock.
struct FindingPlace {
  enum class Kind : uint8_t { Moment, Step, Kernel };

  Kind kind = Kind::Moment;  // A Step is the one that holds the moment, if any does.
  Interval moment;
  Key series = 0;                 // of that step
  std::optional<Interval> usual;  // a step of the same loop, or an aligned launch of the same kernel
};

// The one whose time is nearest to `time`, away from slow ones.
std::optional<Interval> step_like(const StepSummary& steps, Nanos time);

// For the first findings, in their order.
std::vector<FindingPlace> places_of_findings(const AnalysedTraces& traces, size_t max_findings);

// For each process: around those places, its usual and slowest steps and its slowest requests, and the range
// that the user has asked for.
std::vector<std::vector<SlicePool::Window>> windows_of(const Report& report,
                                                       const std::vector<FindingPlace>& places,
                                                       const std::vector<TimeAxis>& axes,
                                                       std::optional<Interval> range, size_t room);

}  // namespace coldtrace
