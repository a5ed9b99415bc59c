#pragma once

#include <algorithm>

#include "collector/events/events.h"

namespace coldtrace {

// Counts of times in fixed buckets, so that those of different processes and hosts add up.
struct Histogram {
  static constexpr auto kUpperBounds = std::to_array<Nanos>(
      {5'000,         10'000,         25'000,         50'000,        100'000,       250'000,
       500'000,       1'000'000,      2'500'000,      5'000'000,     10'000'000,    25'000'000,
       50'000'000,    100'000'000,    250'000'000,    500'000'000,   1'000'000'000, 2'500'000'000,
       5'000'000'000, 10'000'000'000, 30'000'000'000, 60'000'000'000});

  std::array<uint64_t, kUpperBounds.size() + 1> counts{};  // the last is for anything longer
  double total = 0;

  void add(Nanos time) {
    ++counts[std::ranges::lower_bound(kUpperBounds, time) - kUpperBounds.begin()];
    total += static_cast<double>(time);
  }

  void add(const Histogram& other) {
    for (size_t bucket = 0; bucket < counts.size(); ++bucket) counts[bucket] += other.counts[bucket];
    total += other.total;
  }
};

}  // namespace coldtrace
