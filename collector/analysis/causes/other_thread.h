// `other-thread`: a call on another thread held the driver.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void other_thread(Scene& scene) {
  if (!scene.culprit) return;
  const LongCalls::Entry& other = *scene.culprit;
  if (scene.claim(Cause::OtherThread, overlap(other.interval, scene.interval), false) == 0) return;
  scene.blame.clues.other_thread = other.thread;
  scene.blame.clues.other_api = other.api;
  scene.blame.clues.other_stack = other.stack;
}

}  // namespace coldtrace::causes
