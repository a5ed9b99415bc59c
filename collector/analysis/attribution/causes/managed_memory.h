// `managed-memory`: pages that move to whichever side touches them. Fetching one from the GPU counts
// as a major fault, though the thread does not sleep as it would for the disk.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/policy.h"

namespace coldtrace::causes {

inline int64_t major_faults(const HostRecord& host, ThreadId thread, Interval interval) {
  int64_t count = 0;
  host.each<host_sample::Faults>(thread, interval,
                                 [&](const HostSample& /*one*/, host_sample::Faults faults) {
                                   count = std::min<int64_t>(count + faults.major, INT32_MAX);
                                 });
  return count;
}

inline void managed_memory(AttributionInput& input) {
  if (!input.has_managed_memory || input.time.blocked > input.time.running) return;
  // A wait that may be for the device may be for a kernel that fetches the pages back.
  const bool fetches_back = input.may_be_device && !input.is_gap;
  if (!fetches_back && !input.is_gap) return;
  const int64_t faults = major_faults(input.host, input.thread, fetches_back ? input.run_up : input.tail);
  input.claim(Cause::ManagedMemory,
              std::min(faults * policy::kSlowManagedMove, input.time.running + input.time.blocked), false);
}

}  // namespace coldtrace::causes
