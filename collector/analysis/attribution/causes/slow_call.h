// `slow-call`: the thread was in the driver, and nothing else explains why for so long.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

inline void slow_call(AttributionInput& input) {
  if (input.is_gap || input.may_be_device) return;
  input.evidence.slept_in_call = input.time.blocked > input.time.running;
  input.claim(Cause::SlowCall, input.time.blocked + input.time.running, input.time.is_exact);
}

}  // namespace coldtrace::causes
