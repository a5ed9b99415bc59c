#pragma once

#include <vector>

#include "collector/analysis/stats/intervals.h"

namespace coldtrace {

// Step times over a run of any length, in a bounded number of buckets that each keep their worst.
class StepSeries {
 public:
  struct Bucket {
    uint64_t count = 0;
    double total = 0;
    Nanos shortest = kLatestTime;
    Nanos longest = 0;
    Nanos longest_at = 0;
    Interval sample;  // any one step

    void add(const Bucket& other);
    // The mean of all but the worst.
    Nanos usual() const;
  };

  void add(Interval step, Nanos time);
  // Those that hold a step, in order.
  std::vector<Bucket> buckets() const;

 private:
  std::vector<Bucket> buckets_;
  Nanos origin_ = 0;
  int width_bits_ = 10;
};

}  // namespace coldtrace
