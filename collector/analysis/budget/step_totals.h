#pragma once

#include "collector/analysis/model/unit.h"
#include "collector/analysis/stats/percentiles.h"

namespace coldtrace {

// The distribution and the budget of some steps of one loop.
class StepTotals {
 public:
  void add(const Unit& step, const Budget& budget);
  uint64_t count() const { return times_.count(); }
  // `in_turn` is false if several threads ran its steps at once, whose idle times do not add up.
  void describe(StepSummary& summary, bool in_turn) const;

 private:
  Percentiles times_;
  Histogram histogram_;

  Budget budget_{};
  Interval span_{kLatestTime, 0};
  Nanos idle_ = 0;
  Nanos gpu_busy_ = 0;
  SampledRun sampled_;
  Nanos only_waited_for_ = 0;
  uint64_t sampled_steps_ = 0;
  bool is_untimed_ = false;
};

}  // namespace coldtrace
