// `managed-memory`: pages that move to whichever side touches them. Fetching one from the GPU counts
// as a major fault, though the thread does not sleep as it would for the disk.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline int64_t major_faults(const HostRecord& host, ThreadId thread, Interval interval) {
  int64_t count = 0;
  host.each<reading::Faults>(thread, interval, [&](const Reading& /*one*/, reading::Faults faults) {
    count = std::min<int64_t>(count + faults.major, INT32_MAX);
  });
  return count;
}

inline void managed_memory(Scene& scene) {
  constexpr Nanos kSlowestMove = 500 * kMicrosecond;  // of up to 2 MB
  if (!scene.has_managed_memory || scene.time.blocked > scene.time.running) return;
  // A wait that may be for the device may be for a kernel that fetches the pages back.
  const bool fetches_back = scene.may_be_device && !scene.is_gap;
  if (!fetches_back && !scene.is_gap) return;
  const int64_t faults =
      major_faults(scene.host, scene.call.thread, fetches_back ? scene.run_up : scene.tail);
  scene.claim(Cause::ManagedMemory, std::min(faults * kSlowestMove, scene.time.running + scene.time.blocked),
              false);
}

}  // namespace coldtrace::causes
