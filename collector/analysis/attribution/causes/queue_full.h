// `queue-full`: a launch waited for room behind the work that was already queued.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

inline void queue_full(AttributionInput& input) {
  input.claim(Cause::QueueFull, input.queue_full, !input.may_be_device);
}

}  // namespace coldtrace::causes
