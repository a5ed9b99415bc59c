// `python-gil`: the thread waited for Python's lock, which another thread held.
#pragma once

#include "collector/analysis/attribution/stack_samples.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace::causes {

// A gap can hold a brief wait for the GIL beside a long sleep, so a sample speaks only for its own spell off
// the CPU. The others count if they last one switch interval, which is how a thread waits for the GIL.
inline Nanos gil_spells(const AttributionInput& input, const std::vector<StackSample>& waiting) {
  Nanos asleep = 0;
  input.host.each<host_sample::Blocked>(
      input.thread, input.tail, [&](const HostSample& one, host_sample::Blocked /*none*/) {
        const bool is_sampled = std::ranges::any_of(waiting, [&](const StackSample& sample) {
          return one.start <= sample.time && sample.time <= one.end;
        });
        if (is_sampled ||
            std::abs(ratio(one.end - one.start, policy::kPythonSwitchInterval) - 1) < policy::kAlike)
          asleep += overlap({one.start, one.end}, input.tail);
      });
  return asleep;
}

inline void python_gil(AttributionInput& input) {
  if (!input.is_gap || input.time.blocked == 0) return;
  std::vector<StackSample> waiting = samples_in(input);
  Nanos other_waits = 0;
  for (const StackSample& sample : waiting) {
    if (!sample.waits_for_gil() && sample.content.wait > static_cast<int64_t>(Wait::Unknown))
      other_waits += sample.stands_for;
  }
  std::erase_if(waiting, std::not_fn(&StackSample::waits_for_gil));
  const Nanos spells = std::min(gil_spells(input, waiting), input.time.blocked);
  // With no work outstanding, the thread may as well have been waiting for its next request.
  const bool may_be_idle = input.is_drained && (input.time.is_exact || waiting.size() < 2);
  const Nanos time = may_be_idle ? spells : input.time.blocked - other_waits;
  if (time <= 0) return;
  // Samples are rationed, so few of the waits in one contention get one of their own.
  const Nanos reach = !waiting.empty() || other_waits > 0           ? 0
                      : policy::is_most(spells, input.time.blocked) ? policy::kReorderWindow
                                                                    : policy::kSamplingInterval;
  bool is_contended = !waiting.empty();
  input.host.each<host_sample::GilHolder>(input.thread, {input.tail.start - reach, input.tail.end + reach},
                                          [&](const HostSample& /*one*/, host_sample::GilHolder holder) {
                                            is_contended = true;
                                            input.evidence.other_thread =
                                                static_cast<ThreadId>(holder.thread);
                                            if (holder.stack != 0)
                                              input.evidence.where = static_cast<StackId>(holder.stack);
                                          });
  if (is_contended) input.time.blocked -= input.claim(Cause::PythonGil, time, !waiting.empty());
}

}  // namespace coldtrace::causes
