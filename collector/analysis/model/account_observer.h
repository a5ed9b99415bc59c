#pragma once

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// Sees what the account of one process adds up and then forgets. Units do not come in order of time.
class AccountObserver {
 public:
  virtual ~AccountObserver() = default;

  // `series` is StepSummary::key.
  virtual void add_step(Key series, const Unit& step, const Budget& budget, bool is_warm) = 0;
  // Work outside any loop.
  virtual void add_stretch(const Unit& stretch) = 0;
  virtual void add_initialisation(Interval interval, Cause cause, StackId stack) = 0;
};

}  // namespace coldtrace
