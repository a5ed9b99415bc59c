// `slow-call`: the thread was in the driver, and nothing else explains why for so long.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void slow_call(Scene& scene) {
  if (scene.is_gap || scene.may_be_device) return;
  scene.blame.clues.slept_in_call = scene.time.blocked > scene.time.running;
  scene.claim(Cause::SlowCall, scene.time.blocked + scene.time.running, scene.time.is_exact);
}

}  // namespace coldtrace::causes
