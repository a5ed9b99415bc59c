#pragma once

#include "collector/analysis/budget/account.h"
#include "collector/analysis/detectors/detector_context.h"

namespace coldtrace {

// The finding kind `bottleneck`: the part of every step whose removal would save most.
std::vector<Finding> find_bottlenecks(const Account& account, const DetectorContext& context);

}  // namespace coldtrace
