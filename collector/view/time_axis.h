#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Processes that ran at the same time share an axis, which begins at their first GPU call. So traces from
// different days each get their own.
struct TimeAxis {
  size_t run = 0;    // equal for those that share it
  Nanos origin = 0;  // since the start of the trace
  Nanos shift = 0;   // from the process's own clock to the axis

  Interval to_own(Interval on_axis) const { return {on_axis.start - shift, on_axis.end - shift}; }
};

// In the order of the processes.
std::vector<TimeAxis> time_axes(const Report& report);

// From its exec to its end, on its own clock.
Interval life_of(const ProcessSummary& process);

}  // namespace coldtrace
