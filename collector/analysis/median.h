#pragma once

#include <algorithm>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

// Of one time or more.
inline Nanos lower_median(std::vector<Nanos> times) {
  std::ranges::sort(times);
  return times[(times.size() - 1) / 2];
}

}  // namespace coldtrace
