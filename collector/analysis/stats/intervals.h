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

// The width of each of `bins` equal parts of `whole`. Together they may reach a little past its end.
inline Nanos bin_width(Interval whole, size_t bins) {
  return std::max<Nanos>(whole.length(), 0) / static_cast<Nanos>(bins) + 1;
}

// Calls `add` with each of those bins that `piece` overlaps, and by how much.
void spread_over_bins(Interval piece, Interval whole, size_t bins, auto add) {
  const Nanos width = bin_width(whole, bins);
  for (Nanos from = std::max(piece.start, whole.start); from < std::min(piece.end, whole.end);) {
    const Nanos bin = (from - whole.start) / width;
    const Nanos to = std::min(whole.start + (bin + 1) * width, piece.end);
    add(static_cast<size_t>(bin), to - from);
    from = to;
  }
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
