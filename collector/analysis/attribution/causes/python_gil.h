// `python-gil`: the thread waited for Python's lock, which another thread held.
#pragma once

#include "collector/analysis/attribution/stack_samples.h"

namespace coldtrace::causes {

inline void python_gil(AttributionInput& input) {
  if (!input.is_gap || input.time.blocked == 0) return;
  Nanos seen = 0;
  Nanos other_waits = 0;
  for (const StackSample& sample : samples_in(input)) {
    if (sample.is_blocked())
      (sample.content.target == static_cast<int64_t>(WaitTarget::Gil) ? seen : other_waits) +=
          sample.stands_for;
  }
  // Python hands the lock over every 5 ms, so few of the waits in one contention get a sample of their own.
  const Nanos reach = seen + other_waits > 0 ? 0 : policy::kSamplingInterval;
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
