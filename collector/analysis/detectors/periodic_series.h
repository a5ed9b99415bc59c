#pragma once

#include "collector/analysis/model/stall.h"

namespace coldtrace {

struct PeriodicSeries {
  Period period;
  std::vector<Stall> stalls;
};

// Removes the stalls that come at a regular period, in time or in steps. `stalls` is in order of time.
std::vector<PeriodicSeries> take_periodic_series(std::vector<Stall>& stalls);

}  // namespace coldtrace
