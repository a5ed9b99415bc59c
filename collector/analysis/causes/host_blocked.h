// `host-blocked`: the thread slept between its calls.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void host_blocked(Scene& scene) {
  if (!scene.is_gap) return;
  scene.blame.clues.wait = scene.host.wait_in(scene.call.thread, scene.tail);
  scene.claim(Cause::HostBlocked, scene.time.blocked, scene.time.is_exact);
}

}  // namespace coldtrace::causes
