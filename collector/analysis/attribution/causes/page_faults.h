// `page-faults`. Faults are counted; their time is estimated.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace::causes {

// Beyond what the thread faults all the time.
inline host_sample::Faults fresh_faults(const HostRecord& host, ThreadId thread, Interval interval) {
  host_sample::Faults sum;
  Interval counted = interval;
  host.each<host_sample::Faults>(thread, interval, [&](const HostSample& one, host_sample::Faults more) {
    for (const auto field :
         {&host_sample::Faults::minor, &host_sample::Faults::major, &host_sample::Faults::huge})
      sum.*field = std::min<int64_t>(sum.*field + more.*field, INT32_MAX);
    sum.cost = std::min(more.cost, kMillisecond);
    counted = {std::min(counted.start, one.start), std::max(counted.end, one.end)};
  });
  // Earlier stalls are no background, so only faulting that fills most of the time counts.
  Nanos faulting = 0;
  double slowest = 1;
  host.each<host_sample::Faults>(
      thread, {counted.start - policy::kFaultBackground, counted.start - 1},
      [&](const HostSample& one, host_sample::Faults more) {
        faulting = std::min(faulting + one.end - one.start, kLatestTime);
        slowest =
            std::min(slowest, static_cast<double>(more.minor) / static_cast<double>(one.end - one.start + 1));
      });
  if (policy::is_nearly_all(faulting, policy::kFaultBackground))
    sum.minor -= static_cast<int64_t>(
        std::min(static_cast<double>(sum.minor), slowest * static_cast<double>(counted.length())));
  return sum;
}

// A fault waits for the disk or a lock, and for nothing else.
inline bool may_be_fault(Wait wait) {
  return wait == Wait::None || wait == Wait::Unknown || wait == Wait::Disk || wait == Wait::Lock;
}

inline void page_faults(AttributionInput& input) {
  // The driver's own faults are part of what an allocation or a copy costs.
  if (!input.is_gap && (input.call.kind == CallKind::Alloc || input.call.kind == CallKind::Copy)) return;
  host_sample::Faults faults = fresh_faults(input.host, input.thread, input.tail);
  // The counters are coarse, so they also hold faults from just before and after.
  if (!may_be_fault(input.host.wait_in(input.thread, input.tail))) faults.major = 0;
  ThreadTime& time = input.time;
  input.evidence.minor_faults = faults.minor;
  input.evidence.major_faults = faults.major;

  time.blocked -=
      input.claim(Cause::PageFaults, std::min(faults.major * policy::kSlowPageRead, time.blocked), false);

  const Nanos best_case = faults.minor * faults.cost;
  // A page from a fast disk takes about as long to ask for as to wait for.
  Nanos estimate = policy::kUsualFault * best_case + faults.huge * policy::kHugePageFault +
                   faults.major * policy::kSlowFault * faults.cost;
  if (faults.minor >= policy::kManyFaults)
    estimate = std::max(estimate, std::min(time.in_kernel, policy::kSlowFault * best_case));
  if (faults.huge > 0) estimate = std::max(estimate, time.in_kernel);
  // With no samples, these may have been of huge pages, or nothing to speak of.
  if (!time.is_exact && !policy::is_most(estimate, time.running) &&
      policy::is_most(time.in_kernel, time.running) && faults.minor > 0)
    time.running = 0;
  if (policy::kFarAboveUsual * estimate < time.running) return;
  time.running -= input.claim(Cause::PageFaults, std::min(estimate, time.running),
                              time.is_exact && estimate >= time.running);
  // Counters catch only some of the huge faults, so the rest may have been more of them.
  if (!time.is_exact && faults.huge > 0 && ratio(estimate, time.running) > policy::kMinCauseShare)
    time.running = 0;
}

}  // namespace coldtrace::causes
