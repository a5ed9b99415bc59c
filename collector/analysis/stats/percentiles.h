#pragma once

#include <span>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

// Percentiles over any number of samples, to within 0.4%.
class Percentiles {
 public:
  void add(Nanos time);
  Nanos at(double fraction) const;
  // With the middle of each of as many equal shares of the samples.
  void fill_evenly(std::span<Nanos> times) const;
  Nanos worst() const { return worst_; }
  double total() const { return total_; }
  uint64_t count() const { return count_; }

 private:
  Nanos middle_of(Nanos bucket) const;

  std::vector<uint64_t> buckets_;
  uint64_t count_ = 0;
  double total_ = 0;
  Nanos least_ = kLatestTime;
  Nanos worst_ = 0;
};

}  // namespace coldtrace
