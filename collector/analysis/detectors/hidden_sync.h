#pragma once

#include "collector/analysis/budget/series.h"
#include "collector/analysis/detectors/detector_context.h"

namespace coldtrace {

// The finding kind `hidden-sync`: a call that blocks unasked, with a large share of the usual step.
std::vector<Finding> find_hidden_syncs(const Series& series, bool is_main, const DetectorContext& context);

}  // namespace coldtrace
