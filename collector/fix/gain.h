#pragma once

#include <span>

#include "collector/analysis/job/verdict.h"

namespace coldtrace {

// The time that a change saves, with its 95% interval.
struct Gain {
  Nanos before = 0;
  Nanos time = 0;
  Nanos low = 0;
  Nanos high = 0;

  // From one or more pairs of runs, each pair made close together.
  static Gain of(std::span<const Nanos> without, std::span<const Nanos> with);
  Trend trend() const;
};

}  // namespace coldtrace
