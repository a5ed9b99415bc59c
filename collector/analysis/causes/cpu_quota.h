// `cpu-quota`: a throttled thread looks preempted, so this comes first.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void cpu_quota(Scene& scene) {
  // A launch sleeps only on a lock of the driver's, and its holder is throttled too.
  const bool locked_out = !scene.is_gap && scene.call.runs_kernels() && !scene.culprit &&
                          !scene.may_be_device && scene.time.blocked >= kMillisecond;
  if (scene.time.preempted == 0 && !locked_out) return;
  Nanos throttled = 0;
  scene.host.each<reading::Throttled>(0, scene.tail, [&](const Reading& /*one*/, reading::Throttled content) {
    throttled = std::min(throttled + content.time, kLatestTime);
    scene.blame.clues.quota = content;
  });
  // The cgroup's clock may start a little after the thread has lost its CPU.
  const Nanos amount = 2 * throttled >= scene.time.preempted ? scene.time.preempted : throttled;
  scene.time.preempted -= scene.claim(Cause::CpuQuota, amount, scene.time.is_exact);
  if (locked_out && 2 * throttled >= scene.time.blocked)
    scene.time.blocked -= scene.claim(Cause::CpuQuota, scene.time.blocked, false);
}

}  // namespace coldtrace::causes
