#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/timeline/call_context.h"
#include "collector/analysis/timeline/lanes.h"

namespace coldtrace {

// Gathers the evidence about a long call or gap of one lane, and puts it before the rules.
class HostCauses {
 public:
  HostCauses(const ProcessRecord& process, const CallContext& context, const Lane& lane)
      : process_(process), context_(context), lane_(lane) {}

  // Of the time in `gap` after the lane's work had ended. `thread` is the one that the lane depended on.
  Segment explain_gap(Interval gap, ThreadId thread) const;
  // Where a gap that holds waits of several kinds, such as for a loader and for a child, is to be cut.
  std::vector<Nanos> changes_of_wait(Interval gap, ThreadId thread) const;
  // Of `time` within the call, which lies at its end.
  Segment explain_call(Interval call, Nanos time, bool may_be_device) const;
  // True if another thread's call kept this one out of the driver, in which case a busy GPU is no excuse.
  bool was_locked_out(Interval call) const;
  bool was_kept_from_gil(Interval gap, ThreadId thread) const;
  // Where a gap begins in one thread and ends in another, the one that was not just waiting for its turn.
  ThreadId thread_at_work(Interval gap, ThreadId before, ThreadId after) const;

 private:
  AttributionInput input_for(Interval interval, Interval tail, ThreadId thread, bool is_gap) const;
  Nanos wait_for_tracer(Interval call) const;

  const ProcessRecord& process_;
  const CallContext& context_;
  const Lane& lane_;
};

}  // namespace coldtrace
