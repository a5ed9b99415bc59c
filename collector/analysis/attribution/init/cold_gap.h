// Cold time with no GPU call in it: compilers, imports, and libraries that set themselves up.
#pragma once

#include "collector/analysis/attribution/init/cost_breakdown.h"
#include "collector/analysis/timeline/call_context.h"

namespace coldtrace {

struct GapFacts {
  const Definitions& definitions;
  const IntervalSet& counted;  // cold calls on any thread, which this one may have waited for
  const IntervalSet& tuning;   // on any thread
  Nanos usual = 0;             // how long the thread pauses here anyway
  bool may_compile = false;    // code that is in no binary is likely to be made just before it is loaded
};

// One cost for each stretch of the gap before the call that the evidence explains, in order.
std::vector<CostBreakdown> itemise_gap(const CallContext& context, const GapFacts& facts);

}  // namespace coldtrace
