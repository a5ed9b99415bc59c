#pragma once

#include <algorithm>
#include <deque>

#include "collector/events/events.h"

namespace coldtrace {

struct Interval {
  Nanos start = 0;
  Nanos end = 0;
  Nanos length() const { return end - start; }
};

inline Nanos overlap(Interval one, Interval other) {
  return std::max<Nanos>(std::min(one.end, other.end) - std::max(one.start, other.start), 0);
}

// A union of intervals that arrive roughly in order. Only the latest are kept.
class IntervalSet {
 public:
  IntervalSet() = default;
  // Holes shorter than `bridge` count as covered.
  explicit IntervalSet(Nanos bridge) : bridge_(bridge) {}

  void add(std::vector<Interval> fresh);
  // How much of `interval` the set covers. Time from before what it remembers counts as covered.
  Nanos covered(Interval interval) const;
  bool empty() const { return intervals_.empty(); }
  bool holds(Nanos time) const { return covered({time, time + 1}) > 0; }

 private:
  Nanos bridge_ = 0;
  Nanos forgotten_until_ = 0;
  std::deque<Interval> intervals_;  // sorted and disjoint
};

}  // namespace coldtrace
