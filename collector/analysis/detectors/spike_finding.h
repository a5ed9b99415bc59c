#pragma once

#include "collector/analysis/detectors/detector_context.h"
#include "collector/analysis/model/stall.h"

namespace coldtrace {

// Stalls that belong together, as one finding of severity `info`.
Finding spike_finding(const std::vector<Stall>& stalls, std::optional<Period> period,
                      const DetectorContext& context);

NamedEvidence named(const Evidence& observed, const Definitions& definitions);

}  // namespace coldtrace
