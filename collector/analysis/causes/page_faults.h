// `page-faults`. Faults are counted; their time is estimated.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

// Beyond what the thread faults all the time.
inline reading::Faults fresh_faults(const HostRecord& host, ThreadId thread, Interval interval) {
  constexpr Nanos kLately = 200 * kMillisecond;
  reading::Faults sum;
  Interval counted = interval;
  host.each<reading::Faults>(thread, interval, [&](const Reading& one, reading::Faults more) {
    for (const auto field : {&reading::Faults::minor, &reading::Faults::major, &reading::Faults::huge})
      sum.*field = std::min<int64_t>(sum.*field + more.*field, INT32_MAX);
    sum.cost = std::min(more.cost, kMillisecond);
    counted = {std::min(counted.start, one.start), std::max(counted.end, one.end)};
  });
  // Earlier stalls are no background, so only faulting that fills most of the time counts.
  Nanos faulting = 0;
  double slowest = 1;
  host.each<reading::Faults>(
      thread, {counted.start - kLately, counted.start - 1}, [&](const Reading& one, reading::Faults more) {
        faulting = std::min(faulting + one.end - one.start, kLatestTime);
        slowest =
            std::min(slowest, static_cast<double>(more.minor) / static_cast<double>(one.end - one.start + 1));
      });
  if (4 * faulting > 3 * kLately)
    sum.minor -= static_cast<int64_t>(
        std::min(static_cast<double>(sum.minor), slowest * static_cast<double>(counted.length())));
  return sum;
}

// A fault waits for the disk or a lock, and for nothing else.
inline bool may_be_fault(Wait wait) {
  return wait == Wait::None || wait == Wait::Unknown || wait == Wait::Disk || wait == Wait::Lock;
}

inline void page_faults(Scene& scene) {
  // The driver's own faults are part of what an allocation or a copy costs.
  if (!scene.is_gap && (scene.call.kind == CallKind::Alloc || scene.call.kind == CallKind::Copy)) return;
  reading::Faults faults = fresh_faults(scene.host, scene.call.thread, scene.tail);
  // The counters are coarse, so they also hold faults from just before and after.
  if (!may_be_fault(scene.host.wait_in(scene.call.thread, scene.tail))) faults.major = 0;
  ThreadTime& time = scene.time;
  scene.blame.clues.minor_faults = faults.minor;
  scene.blame.clues.major_faults = faults.major;

  constexpr Nanos kSlowRead = 10 * kMillisecond;
  time.blocked -= scene.claim(Cause::PageFaults, std::min(faults.major * kSlowRead, time.blocked), false);

  constexpr Nanos kHugeFault = 300 * kMicrosecond;
  constexpr int64_t kMany = 256;
  // Twice the machine's best case, which was measured on memory that it had just used.
  Nanos estimate = 2 * faults.minor * faults.cost + faults.huge * kHugeFault;
  if (faults.minor >= kMany) estimate = std::max(estimate, std::min(time.in_kernel, 10 * estimate));
  if (faults.huge > 0) estimate = std::max(estimate, time.in_kernel);
  // With no samples, these may have been of huge pages, or nothing to speak of.
  if (!time.is_exact && 2 * estimate < time.running && 2 * time.in_kernel > time.running && faults.minor > 0)
    time.running = 0;
  if (8 * estimate < time.running) return;
  time.running -= scene.claim(Cause::PageFaults, std::min(estimate, time.running),
                              time.is_exact && estimate >= time.running);
  // Counters catch only some of the huge faults, so the rest may have been more of them.
  if (!time.is_exact && faults.huge > 0 && 4 * estimate > time.running) time.running = 0;
}

}  // namespace coldtrace::causes
