#pragma once

#include "collector/analysis/spikes.h"

namespace coldtrace {

// Stalls that belong together, as one finding of severity `info`.
Finding fold(const std::vector<Stall>& stalls, std::optional<Period> period, const SpikeContext& context);

}  // namespace coldtrace
