// `pageable-copy`: the driver staging memory that is not pinned.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void pageable_copy(Scene& scene) {
  if (!scene.is_gap && scene.is_pageable) scene.claim(Cause::PageableCopy, scene.left, true);
}

}  // namespace coldtrace::causes
