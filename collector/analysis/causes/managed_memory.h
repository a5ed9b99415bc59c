// `managed-memory` on the device: a kernel fetches back the pages that the host has just touched.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

// Without samples of the faults' addresses, any faults will do in a process that has managed memory.
inline bool host_touched_managed_memory(const HostRecord& host, ThreadId thread, Interval before) {
  const bool sampled = host.time_of(thread, {before.end - 1, before.end}).is_exact;
  bool touched = false;
  host.each<reading::Faults>(thread, before, [&](const Reading& /*one*/, reading::Faults faults) {
    touched = touched || faults.managed > 0 || !sampled;
  });
  return touched;
}

}  // namespace coldtrace::causes
