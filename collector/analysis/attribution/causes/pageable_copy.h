// `pageable-copy`: the driver staging memory that is not pinned.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

inline void pageable_copy(AttributionInput& input) {
  if (!input.is_gap && input.is_pageable) input.claim(Cause::PageableCopy, input.left, true);
}

}  // namespace coldtrace::causes
