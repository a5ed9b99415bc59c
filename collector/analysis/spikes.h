#pragma once

#include "collector/analysis/step_judge.h"

namespace coldtrace {

struct SpikeContext {
  const IntervalSet& first_calls;
  const Definitions& definitions;
  Nanos steady_since;
  Nanos run_length;
};

// The finding kind `spike`.
std::vector<Finding> find_spikes(std::vector<Stall> stalls, const SpikeContext& context);

}  // namespace coldtrace
