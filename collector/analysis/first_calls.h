#pragma once

#include <tuple>

#include "collector/analysis/first_call_bill.h"

namespace coldtrace {

// The finding kind `first-call`.
class FirstCalls {
 public:
  // One call of the program's may reach us as several of the driver's. So a thread's cold driver calls
  // wait here, to join the call that follows at once if they were made on its behalf.
  using Prelude = std::vector<Bill>;

  // True if the call is booked here, and so is no stall of another kind.
  bool observe(const Link& link, Prelude& prelude, const IntervalSet& device_busy,
               const Definitions& definitions);
  void flush(Prelude& prelude);

  // Folds the bills so far if there are many, which keeps memory bounded.
  void compact(Nanos steady_since);
  // Where the stalls were, once `findings` has run.
  const IntervalSet& stalls() const { return stalls_; }

  std::vector<Finding> findings(Nanos steady_since, const Definitions& definitions);

 private:
  struct Group {
    Ledger items;
    uint64_t count = 0;
    Nanos first_at = kLatestTime;
    Bill worst;
    Nanos worst_lost = 0;
    bool jit_compiled = false;
  };
  // After warm-up?, the leading cause, and the call or the binary.
  using GroupKey = std::tuple<bool, Cause, NameId>;

  void keep(const Bill& bill);
  void fold(Nanos steady_since);

  std::vector<Bill> bills_;
  std::map<GroupKey, Group> groups_;
  IntervalSet stalls_;
  Nanos last_work_at_ = 0;
};

}  // namespace coldtrace
