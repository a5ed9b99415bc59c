#pragma once

#include <algorithm>

#include "collector/analysis/stats/intervals.h"

namespace coldtrace {

// Adds each moment of an interval to the first item that claims it.
class Claims {
 public:
  explicit Claims(Interval whole) : whole_(whole) {}

  // Returns the time that nothing had claimed yet.
  Nanos claim(Interval interval) {
    interval = {std::max(interval.start, whole_.start), std::min(interval.end, whole_.end)};
    if (interval.length() <= 0) return 0;
    const Nanos fresh = interval.length() - claimed_.covered(interval);
    claimed_.add({interval});
    return fresh;
  }

 private:
  Interval whole_;
  IntervalSet claimed_;
};

}  // namespace coldtrace
