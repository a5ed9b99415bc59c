#pragma once

#include "collector/analysis/stats/intervals.h"

namespace coldtrace {

// The share of the time in which a process had work on a GPU, over its run.
class GpuLoad {
 public:
  GpuLoad(Interval extent, size_t bins) : extent_(extent), busy_(bins), known_(bins) {}

  // Pieces of work may overlap, and come roughly in order.
  void add_work(Interval work);
  // For a trace without device times.
  void add_estimate(Interval step, Nanos busy);
  // In thousandths for each bin, or -1 where it is not known. Empty if it is known nowhere.
  std::vector<int> finish();

  Interval extent() const { return extent_; }
  bool is_measured() const { return is_measured_; }

 private:
  void count_first(size_t count);

  Interval extent_;
  std::vector<Nanos> busy_;
  std::vector<Nanos> known_;
  std::vector<Interval> waiting_;
  Nanos counted_until_ = 0;
  bool is_measured_ = false;
};

}  // namespace coldtrace
