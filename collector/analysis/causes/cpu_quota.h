// `cpu-quota`: a throttled thread looks preempted, so this comes first.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void cpu_quota(Scene& scene) {
  if (scene.time.preempted == 0) return;
  Nanos throttled = 0;
  scene.host.each<reading::Throttled>(0, scene.tail, [&](const Reading& /*one*/, reading::Throttled content) {
    throttled = std::min(throttled + content.time, kLatestTime);
    scene.blame.clues.quota = content;
  });
  // The cgroup's clock may start a little after the thread has lost its CPU.
  const Nanos amount = 2 * throttled >= scene.time.preempted ? scene.time.preempted : throttled;
  scene.time.preempted -= scene.claim(Cause::CpuQuota, amount, scene.time.is_exact);
}

}  // namespace coldtrace::causes
