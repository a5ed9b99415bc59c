#pragma once

#include <deque>
#include <span>

#include "collector/analysis/model/time_by_cause.h"
#include "collector/analysis/model/unit.h"

namespace coldtrace {

// The running totals of one lane's time, from which the budget of any recent interval follows.
class LaneHistory {
 public:
  struct Totals {
    Budget budget{};
    uint64_t launches = 0;
  };
  struct Causes {
    TimeByCause times;
    StackId place = 0;  // of the longest
  };

  void add(const Operation& operation, std::span<const Segment> segments);
  // Halves what it holds. The totals stay right, but the older ones are known less finely.
  void thin_out();
  size_t size() const { return points_.size() + shares_.size(); }

  Nanos known_until() const { return points_.empty() ? 0 : points_.back().time; }
  Totals in(Interval interval) const;
  // Those of its segments there.
  Causes causes_in(Interval interval) const;
  // When the GPU work that was under way at that time had been waited for; that time if there was none.
  Nanos end_of_work_at(Nanos time) const;

 private:
  struct Point {
    Nanos time = 0;
    Totals totals;
    bool is_drained = true;       // A wait has covered all the work before it.
    bool has_work_after = false;  // before the next point
  };
  struct Share {
    Interval interval;
    CauseShare share;
    StackId place = 0;
  };

  void close_stretch();
  Totals at(Nanos time) const;

  std::deque<Point> points_;
  std::deque<Share> shares_;  // roughly in order
  Unit stretch_;              // since the last point
  bool has_work_ = false;
};

}  // namespace coldtrace
