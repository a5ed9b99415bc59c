#pragma once

#include "collector/analysis/stall.h"

namespace coldtrace {

struct SpikeTrain {
  Period period;
  std::vector<Stall> stalls;
};

// Removes the stalls that come at a regular beat, in time or in steps. `stalls` is in order of time.
std::vector<SpikeTrain> take_trains(std::vector<Stall>& stalls);

}  // namespace coldtrace
