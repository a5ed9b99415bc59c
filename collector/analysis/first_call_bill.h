// The itemised bill of one cold call.
#pragma once

#include "collector/analysis/ledger.h"
#include "collector/analysis/link.h"

namespace coldtrace {

struct Bill {
  Interval interval;
  Ledger items;
  Nanos rest = 0;  // what the call spent outside the items, its ordinary cost included
  const Baseline* baseline = nullptr;
  CallKind kind = CallKind::Other;
  NameId api = 0;
  NameId kernel = 0;
  NameId binary = 0;
  StackId stack = 0;       // of the call that it is named for
  StackId site_stack = 0;  // of its longest part
  Key origin = 0;          // equal for driver calls that serve one runtime call; 0 if unknown
  bool jit_compiled = false;
};

// True for a call that sets something up, or is the first of its kind.
bool is_cold(const Link& link);

Bill itemise(const Link& link, const IntervalSet& device_busy);

}  // namespace coldtrace
