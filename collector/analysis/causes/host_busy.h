// `host-busy`: the thread computed between its calls.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void host_busy(Scene& scene) {
  if (scene.is_gap && !scene.may_be_device)
    scene.claim(Cause::HostBusy, scene.time.running, scene.time.is_exact);
}

}  // namespace coldtrace::causes
