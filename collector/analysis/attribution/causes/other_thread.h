// `other-thread`: a call on another thread held the driver.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

inline void other_thread(AttributionInput& input) {
  if (!input.culprit) return;
  const LongCalls::Entry& other = *input.culprit;
  if (input.claim(Cause::OtherThread, overlap(other.interval, input.interval), false) == 0) return;
  input.evidence.other_thread = other.thread;
  input.evidence.other_api = other.api;
  input.evidence.other_stack = other.stack;
}

}  // namespace coldtrace::causes
