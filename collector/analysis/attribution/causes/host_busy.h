// `host-busy`: the thread computed between its calls.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

inline void host_busy(AttributionInput& input) {
  if (input.is_gap && !input.may_be_device)
    input.claim(Cause::HostBusy, input.time.running, input.time.is_exact);
}

}  // namespace coldtrace::causes
