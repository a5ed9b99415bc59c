#pragma once

#include "collector/analysis/detectors/detector_context.h"
#include "collector/analysis/model/stall.h"

namespace coldtrace {

// The finding kind `spike`: the units' excess, grouped by cause and line, and searched for periods. `stalls`
// is in order of time.
std::vector<Finding> find_spikes(std::vector<Stall> stalls, const DetectorContext& context);

}  // namespace coldtrace
