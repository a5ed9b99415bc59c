#pragma once

#include <map>

#include "collector/analysis/policy.h"

namespace coldtrace {

// The slow calls of all a process's threads. Any of them may hold a lock of the driver's.
class LongCalls {
 public:
  struct Entry {
    Interval interval;
    ThreadId thread = 0;
    NameId api = 0;
    StackId stack = 0;
    bool is_heavy = false;
  };

  void add(const Call& call) {
    constexpr size_t kMaxKept = 16384;
    if (call.duration() < policy::kMinSegment || call.has(Call::kNested) || call.kind == CallKind::Sync ||
        call.kind == CallKind::Poll)
      return;
    calls_.emplace(call.end,
                   Entry{{call.start, call.end}, call.thread, call.api, call.stack, is_heavy(call)});
    if (calls_.size() > kMaxKept) calls_.erase(calls_.begin());
  }

  // The other thread's call that a stall in `call`, or in the gap before it, was waiting for.
  std::optional<Entry> culprit(const Call& call, Interval stall, bool is_gap) const {
    int tried = 0;
    for (auto next = calls_.upper_bound(stall.start); next != calls_.end() && tried++ < kMaxTried; ++next) {
      const Entry& other = next->second;
      if (other.thread == call.thread || 2 * overlap(other.interval, stall) < stall.length()) continue;
      const bool came_first = other.interval.start < stall.start;
      const bool ends_with_it = std::abs(other.interval.end - stall.end) <= policy::kAtOnce;
      const bool fits = is_gap                             ? other.is_heavy && came_first && ends_with_it
                        : other.is_heavy == is_heavy(call) ? came_first && ends_with_it
                                                           : other.is_heavy;
      if (fits) return other;
    }
    return std::nullopt;
  }

  // Of those that can have locked a thread out for all of `wait`, the one that began first.
  std::optional<Entry> heavy_call_ending_with(Interval wait) const {
    std::optional<Entry> first;
    int tried = 0;
    for (auto next = calls_.lower_bound(wait.end - policy::kAtOnce);
         next != calls_.end() && next->first <= wait.end + policy::kAtOnce && tried++ < kMaxTried; ++next) {
      const Entry& other = next->second;
      if (other.is_heavy && other.interval.start <= wait.start + policy::kAtOnce &&
          (!first || other.interval.start < first->interval.start))
        first = other;
    }
    return first;
  }

 private:
  static constexpr int kMaxTried = 16;

  // It changes what the context holds, as no launch or copy does.
  static bool is_heavy(const Call& call) { return !may_queue(call.kind); }
  static bool may_queue(CallKind kind) {
    return kind == CallKind::Launch || kind == CallKind::GraphLaunch || kind == CallKind::Copy ||
           kind == CallKind::Fill || kind == CallKind::Sync || kind == CallKind::Poll ||
           kind == CallKind::Timing;
  }

  std::multimap<Nanos, Entry> calls_;  // by end
};

}  // namespace coldtrace
