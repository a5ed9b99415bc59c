#pragma once

#include <span>
#include <vector>

#include "collector/analysis/stats/intervals.h"

namespace coldtrace {

// Step times over a run of any length, in a bounded number of buckets that each keep their worst.
class StepSeries {
 public:
  // What the steps' time went to. Single precision is enough for a picture.
  using Parts = std::array<float, 11>;

  struct Bucket {
    uint64_t count = 0;
    double total = 0;
    Nanos shortest = kLatestTime;
    Nanos longest = 0;
    Nanos longest_at = 0;
    Interval sample;  // any one step
    Interval span{kLatestTime, 0};
    Parts parts{};
    float gpu_busy = 0;

    void add(const Bucket& other);
  };

  void add(Interval step, std::span<const Nanos, std::tuple_size_v<Parts>> parts, Nanos gpu_busy);
  // Those that hold a step, in order.
  std::vector<Bucket> buckets() const;

 private:
  std::vector<Bucket> buckets_;
  Nanos origin_ = 0;
  int width_bits_ = 10;
};

}  // namespace coldtrace
