#pragma once

#include "collector/analysis/stats/intervals.h"
#include "collector/analysis/stats/key.h"
#include "collector/analysis/stats/recent_times.h"
#include "collector/events/batch.h"

namespace coldtrace {

// An outermost call, the gap before it, and what happened in both.
struct CallContext {
  const Call& call;
  Interval gap;                     // empty for a thread's first call
  const std::vector<Call>& nested;  // the calls inside it
  const std::vector<Span>& spans;   // in order of their start
  Key key;
  Key work;               // equal for launches of one kernel and shape, or of graphs of the same kernels
  RecentTimes* baseline;  // of its key; null if there are too many keys
  Interval own_work;      // when the device ran what it submitted, if known
  bool device_known;      // every piece of work that it might wait for has its device times

  const Site* site;          // what its stack tells; null if it has none
  const RecentTimes& waits;  // of its thread
  bool is_pageable;          // a copy that the device record shows to be
  Interval readying;         // its work had been handed over and had the device to itself, yet did not start

  // 0 until the thread has waited often.
  Nanos usual_wait() const { return waits.baseline().value_or(BaselineStats{}).upper_quartile; }
  Interval interval() const { return {call.start, call.end}; }
};

// True for calls that may stand and wait for the device, whose own cost is only the time left over.
inline bool may_wait_for_device(const Call& call) {
  return call.kind == CallKind::Sync || call.kind == CallKind::Poll || call.kind == CallKind::Copy ||
         call.kind == CallKind::Fill || call.kind == CallKind::Alloc;
}

}  // namespace coldtrace
