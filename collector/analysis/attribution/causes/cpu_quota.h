// `cpu-quota`: a throttled thread looks preempted, so this comes first.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/policy.h"

namespace coldtrace::causes {

inline void cpu_quota(AttributionInput& input) {
  // A launch sleeps only on a lock of the driver's, and its holder is throttled too.
  const bool locked_out = !input.is_gap && input.call.runs_kernels() && !input.culprit &&
                          !input.may_be_device && input.time.blocked >= policy::kMinCountedWait;
  if (input.time.preempted == 0 && !locked_out) return;
  Nanos throttled = 0;
  input.host.each<host_sample::Throttled>(0, input.tail,
                                          [&](const HostSample& /*one*/, host_sample::Throttled content) {
                                            throttled = std::min(throttled + content.time, kLatestTime);
                                            input.evidence.quota = content;
                                          });
  // The cgroup's clock may start a little after the thread has lost its CPU.
  const Nanos amount = policy::is_most(throttled, input.time.preempted) ? input.time.preempted : throttled;
  input.time.preempted -= input.claim(Cause::CpuQuota, amount, input.time.is_exact);
  if (locked_out && policy::is_most(throttled, input.time.blocked))
    input.time.blocked -= input.claim(Cause::CpuQuota, input.time.blocked, false);
}

}  // namespace coldtrace::causes
