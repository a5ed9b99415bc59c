// `allocation`: the driver getting or freeing memory.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void allocation(Scene& scene) {
  if (!scene.is_gap && scene.call.kind == CallKind::Alloc) scene.claim(Cause::Allocation, scene.left, true);
}

}  // namespace coldtrace::causes
