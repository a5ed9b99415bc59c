#pragma once

#include "collector/analysis/budget/wake_curves.h"
#include "collector/analysis/detectors/detector_context.h"
#include "collector/analysis/model/stall.h"

namespace coldtrace {

// The finding kind `idle-wake`: excess as a function of the pause before it. Takes the stalls that are such
// excess.
std::vector<Finding> find_idle_wakes(const WakeCurves& curves, std::vector<Stall>& stalls,
                                     const DetectorContext& context);

}  // namespace coldtrace
