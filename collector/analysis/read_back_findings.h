#pragma once

#include "collector/analysis/read_back.h"
#include "collector/analysis/spikes.h"
#include "collector/analysis/step_tally.h"

namespace coldtrace {

// The read-backs that interrupt a loop of kernels, as one finding of kind `spike`. What is only part of
// one is removed from `stalls`.
std::optional<Finding> explain_read_backs(const ReadBacks& read_backs, const StepTally& tally,
                                          std::vector<Stall>& stalls, const SpikeContext& context);

}  // namespace coldtrace
