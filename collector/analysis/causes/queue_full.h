// `queue-full`: a launch waited for room behind the work that was already queued.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void queue_full(Scene& scene) {
  scene.claim(Cause::QueueFull, scene.queue_full, !scene.may_be_device);
}

}  // namespace coldtrace::causes
