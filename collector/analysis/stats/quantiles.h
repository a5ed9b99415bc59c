#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "collector/analysis/policy.h"

namespace coldtrace {

// Of one time or more.
inline Nanos lower_median(std::vector<Nanos> times) {
  const auto middle = times.begin() + (std::ssize(times) - 1) / 2;
  std::ranges::nth_element(times, middle);
  return *middle;
}

inline Nanos scaled(Nanos time, double factor) {
  return static_cast<Nanos>(
      std::clamp(static_cast<double>(time) * factor, -1.0 * kLatestTime, 1.0 * kLatestTime));
}

inline double ratio(Nanos part, Nanos whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<Nanos>(whole, 1));
}

// The one outlier test. It holds until half the values are outliers.
struct UsualRange {
  Nanos median = 0;
  Nanos spread = 0;  // from the lower quartile to the median, which long values do not widen
  Nanos limit = 0;   // the longest value that no break parts from the median

  static UsualRange of(std::vector<Nanos> times) {
    if (times.empty()) return {};
    std::ranges::sort(times);
    const size_t middle = (times.size() - 1) / 2;
    UsualRange range{times[middle], times[middle] - times[middle / 2], times[middle]};
    const Nanos jitter = policy::kMinSegment + scaled(range.median, policy::kAlike);
    for (const Nanos time : std::span(times).subspan(middle)) {
      if (time > range.limit + std::min(range.limit, scaled(range.spread, policy::kUsualBreak)) + jitter)
        break;
      range.limit = time;
    }
    return range;
  }
};

}  // namespace coldtrace
