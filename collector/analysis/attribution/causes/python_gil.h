// `python-gil`: the thread waited for Python's lock, which another thread held.
#pragma once

#include "collector/analysis/attribution/stack_samples.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace::causes {

// A thread that wants the lock sleeps for one switch interval at a time.
inline bool sleeps_in_switch_intervals(const AttributionInput& input) {
  Nanos asleep = 0;
  input.host.each<reading::Blocked>(
      input.thread, input.tail, [&](const Reading& one, reading::Blocked /*none*/) {
        const Nanos length = one.end - one.start;
        asleep += std::abs(ratio(length, policy::kPythonSwitchInterval) - 1) < policy::kAlike ? length : 0;
      });
  return policy::is_most(asleep, input.time.blocked);
}

inline void python_gil(AttributionInput& input) {
  if (!input.is_gap || input.time.blocked == 0) return;
  Nanos seen = 0;
  Nanos other_waits = 0;
  for (const StackSample& sample : samples_in(input)) {
    if (sample.content.target == static_cast<int64_t>(WaitTarget::Gil)) {
      seen += sample.stands_for;
    } else if (sample.content.wait > static_cast<int64_t>(Wait::Unknown)) {
      other_waits += sample.stands_for;
    }
  }
  // Samples are rationed, so few of the waits in one contention get one of their own.
  const Nanos reach = seen + other_waits > 0              ? 0
                      : sleeps_in_switch_intervals(input) ? policy::kReorderWindow
                                                          : policy::kSamplingInterval;
  bool is_contended = seen > 0;
  input.host.each<reading::GilHolder>(input.thread, {input.tail.start - reach, input.tail.end + reach},
                                      [&](const Reading& /*one*/, reading::GilHolder holder) {
                                        is_contended = true;
                                        input.evidence.other_thread = static_cast<ThreadId>(holder.thread);
                                        if (holder.stack != 0)
                                          input.evidence.where = static_cast<StackId>(holder.stack);
                                      });
  if (is_contended)
    input.time.blocked -= input.claim(Cause::PythonGil, input.time.blocked - other_waits, seen > 0);
}

}  // namespace coldtrace::causes
