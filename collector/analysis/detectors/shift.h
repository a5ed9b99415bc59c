#pragma once

#include "collector/analysis/budget/levels.h"
#include "collector/analysis/detectors/detector_context.h"
#include "collector/analysis/model/stall.h"

namespace coldtrace {

// Lasting rises in a loop's step time, as one finding of kind `spike` for each cause. Takes the stalls that
// are only part of a rise.
std::vector<Finding> find_shifts(const Levels& levels, std::vector<Stall>& stalls,
                                 const DetectorContext& context);

}  // namespace coldtrace
