// What each cause is shown of a slow call or gap, and how it takes its share.
#pragma once

#include "collector/analysis/blame.h"
#include "collector/analysis/host_record.h"
#include "collector/analysis/long_calls.h"
#include "collector/events/batch.h"

namespace coldtrace {

struct Scene {
  const Call& call;  // or the one after the gap
  bool is_gap;
  Interval interval;
  Interval tail;  // what is left of it once the GPU has finished the work that the thread is waiting for
  const HostRecord& host;
  const Definitions& definitions;
  const std::vector<Span>& spans;

  // Each cause takes what it explains out of these, so nothing is booked twice.
  ThreadTime time;         // in the tail
  Nanos device_delay = 0;  // before the tail, with the GPU running none of the process's work
  Nanos queue_full = 0;

  std::optional<LongCalls::Entry> culprit;
  Interval run_up;  // in which the host may have prepared the work that is waited for
  bool has_managed_memory = false;
  bool is_pageable = false;
  bool may_be_device = false;  // with no device times, it may be a plain wait for the thread's own work
  Nanos left = 0;
  Blame blame;

  // Returns how much it got.
  Nanos claim(Cause cause, Nanos amount, bool measured) {
    amount = std::clamp<Nanos>(amount, 0, left);
    if (amount > 0) blame.claims.push_back({cause, amount, measured});
    left -= amount;
    return amount;
  }
};

}  // namespace coldtrace
