#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <unordered_map>

#include "collector/analysis/stats/intervals.h"
#include "collector/events/host_samples.h"

namespace coldtrace {

// How a thread spent some time. What the samples leave open is in none of these.
struct ThreadTime {
  Nanos preempted = 0;
  Nanos blocked = 0;
  Nanos stolen = 0;  // on its CPU, while the hypervisor or interrupts had that
  Nanos running = 0;
  Nanos in_kernel = 0;    // a rough part of that
  bool is_exact = false;  // from switch records, or else worked out from counters
};

// The recent samples of a process's threads, and Python's collections.
class HostRecord {
 public:
  void add(const HostSample& host_sample);
  void add_collection(const Span& span);
  // A pause in which the process would have been called hung, had it not gone on. That is never idle time.
  void add_standstill(Interval pause) { standstills_.add({pause}); }
  bool stood_still(Interval interval) const { return standstills_.covered(interval) > interval.length() / 2; }
  void forget_before(Nanos time);

  // 0 until some thread is.
  Nanos watched_since() const { return watched_since_; }
  ThreadTime time_of(ThreadId thread, Interval interval) const;

  // What it was last seen waiting for in that time.
  Wait wait_in(ThreadId thread, Interval interval) const;

  // When the thread began, if it did so in that time and was sampled before its first call.
  std::optional<Nanos> start_of(ThreadId thread, Interval interval) const;

  // Calls `visit` with each reading of that kind that touches the interval, and with its content.
  template <typename Content>
  void each(ThreadId thread, Interval interval, auto visit) const {
    const auto found = threads_.find(thread);
    if (found == threads_.end()) return;
    const auto kind = found->second.host_samples.find(Content::kKind);
    if (kind == found->second.host_samples.end()) return;
    for (auto next = first_ending_after(kind->second, interval.start,
                                        found->second.hints[static_cast<size_t>(Content::kKind)]);
         next != kind->second.end() && next->start < interval.end; ++next) {
      visit(*next, next->template as<Content>());
    }
  }

  const std::deque<Span>& collections() const { return collections_; }  // by end

 private:
  struct Thread {
    IntervalSet watched;
    IntervalSet with_switches;
    std::map<HostSampleKind, std::deque<HostSample>> host_samples;  // by end
    mutable std::array<size_t, static_cast<size_t>(HostSampleKind::Last) + 1>
        hints{};  // where the last search ended
    Nanos whole_since = 0;
    Nanos last_at = 0;
  };

  static std::deque<HostSample>::const_iterator first_ending_after(const std::deque<HostSample>& host_samples,
                                                                   Nanos time, size_t& hint);

  template <typename Content>
  Nanos time_in(ThreadId thread, Interval interval) const;
  Nanos run_delay(ThreadId thread, Interval interval) const;
  std::optional<HostSample> usage_around(ThreadId thread, Interval interval) const;
  ThreadTime from_switches(ThreadId thread, Interval interval) const;
  ThreadTime from_counters(ThreadId thread, Interval interval) const;

  std::unordered_map<ThreadId, Thread> threads_;
  std::deque<Span> collections_;
  IntervalSet standstills_;
  Nanos watched_since_ = 0;
};

}  // namespace coldtrace
