#pragma once

#include "collector/analysis/shifts.h"
#include "collector/analysis/spikes.h"

namespace coldtrace {

// One finding of kind `spike` for each cause of a lasting shift. The stalls that are only part of a
// shift are removed.
std::vector<Finding> explain_shifts(const std::vector<Shift>& shifts, std::vector<Stall>& stalls,
                                    const SpikeContext& context);

}  // namespace coldtrace
