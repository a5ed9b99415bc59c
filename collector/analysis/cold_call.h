// The bill of one cold call.
#pragma once

#include "collector/analysis/bill.h"
#include "collector/analysis/link.h"

namespace coldtrace {

// True for a call that sets something up, or is the first of its kind.
bool is_cold(const Link& link);

// True if the call loads code that is in no binary.
bool loads_made_code(const Call& call);

// `booked` is time that the thread's earlier bills hold already.
Bill itemise_call(const Link& link, const std::vector<Interval>& booked, const IntervalSet& device_busy,
                  const Definitions& definitions);

}  // namespace coldtrace
