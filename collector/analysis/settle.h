#pragma once

#include "collector/analysis/spikes.h"

namespace coldtrace {

// Leaves each lost moment in one stall, in order of time, and with its final cause.
std::vector<Stall> settle(std::vector<Stall> stalls, const SpikeContext& context);

}  // namespace coldtrace
