// The cost of one cold call.
#pragma once

#include "collector/analysis/attribution/init/cost_breakdown.h"
#include "collector/analysis/timeline/call_context.h"

namespace coldtrace {

// True for a call that sets something up, or is the first of its kind.
bool is_cold(const CallContext& context);

// True if the call loads code that is in no binary.
bool loads_made_code(const Call& call);

// `counted` is time that the thread's earlier costs hold already.
CostBreakdown itemise_call(const CallContext& context, const std::vector<Interval>& counted,
                           const IntervalSet& device_busy, const Definitions& definitions);

}  // namespace coldtrace
