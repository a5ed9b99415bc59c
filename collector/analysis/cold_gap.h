// Cold time with no GPU call in it: compilers, imports, and libraries that set themselves up.
#pragma once

#include "collector/analysis/bill.h"
#include "collector/analysis/link.h"

namespace coldtrace {

inline constexpr Nanos kShortestColdGap = kMillisecond;

struct GapContext {
  const Definitions& definitions;
  const IntervalSet& booked;  // cold calls on any thread, which this one may have waited for
  const IntervalSet& tuning;  // on any thread
  Nanos usual = 0;            // how long the thread pauses here anyway
  bool may_compile = false;   // code that is in no binary is likely to be made just before it is loaded
};

// One bill for each stretch of the gap before the call that the evidence explains, in order.
std::vector<Bill> itemise_gap(const Link& link, const GapContext& context);

}  // namespace coldtrace
