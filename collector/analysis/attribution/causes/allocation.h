// `allocation`: the driver getting or freeing memory.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

inline void allocation(AttributionInput& input) {
  if (!input.is_gap && input.call.kind == CallKind::Alloc) input.claim(Cause::Allocation, input.left, true);
}

}  // namespace coldtrace::causes
