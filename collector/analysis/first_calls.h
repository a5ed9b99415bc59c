#pragma once

#include <tuple>

#include "collector/analysis/bill.h"
#include "collector/analysis/holdups.h"

namespace coldtrace {

inline constexpr Nanos kSmallestStall = 100 * kMicrosecond;

// The finding kind `first-call`: the bills of all a process's threads, folded.
class FirstCalls {
 public:
  explicit FirstCalls(const Definitions& definitions) : definitions_(definitions) {}

  void set_info(const ProcessInfo& info);
  // Give it every call. Returns the call's entry in the holdups, if it has one.
  std::optional<size_t> observe(const Link& link, const DeviceOp* work);
  uint64_t submissions() const { return submissions_; }
  void keep(Bill bill);

  // Time that makes a step cold, on whichever thread: the others may have waited for it.
  void note_cold(Interval interval) { cold_.add({interval}); }
  bool was_cold(Interval step) const { return cold_.covered(step) > 0; }
  bool was_mostly_cold(Interval gap) const { return 2 * cold_.covered(gap) > gap.length(); }
  void note_tuning(Interval interval) {
    tuning_.add({interval});
    note_cold(interval);
  }
  const IntervalSet& tuning() const { return tuning_; }
  bool was_tuning(Interval step) const { return step.length() > 0 && tuning_.covered(step) == step.length(); }
  void note_cold_call(Interval interval) { cold_calls_.add({interval}); }
  const IntervalSet& cold_calls() const { return cold_calls_; }
  // At start-up, a program may do anything before it loads code that it has read from a file.
  bool may_compile() const { return holds_compiler_ || last_work_at_ != 0; }

  // Folds the bills so far if there are many, which keeps memory bounded.
  void compact(Nanos warm_since);
  // Where the stalls were, once `findings` has run.
  const IntervalSet& stalls() const { return stalls_; }

  // Likewise: the cause that took most of that time, and how much.
  CauseShare main_cause_in(Interval interval) const;

  std::vector<Finding> findings(Nanos warm_since);

 private:
  struct Group {
    Bill all;
    Bill worst;
    StackId starter = 0;  // the line that started the driver, if that is in this group
    uint64_t count = 0;
    std::map<NameId, Nanos> kernels;  // and the time of the bills that they were in
    std::vector<Holdups::Holdup::Sufferer> victims;
    Nanos repeated = 0;  // the time of bills that made only kernels which had been made before
    NameId blocker = 0;
    Nanos held = 0;
    Nanos suspected = 0;  // the part of that which may have been ordinary
  };
  // After warm-up?, the kind of cause, what it is about, and where.
  using GroupKey = std::tuple<bool, Cause, std::string, Key>;

  GroupKey key_of(const Bill& bill, bool after_warmup) const;
  void fold(Nanos warm_since);
  uint64_t recompilations_in(const Group& group) const;
  FirstCall detail_of(const Group& group) const;

  const Definitions& definitions_;
  Holdups holdups_;
  std::vector<Bill> bills_;
  std::map<GroupKey, Group> groups_;
  std::map<NameId, uint64_t> compilations_;  // by kernel
  IntervalSet cold_;
  IntervalSet tuning_;
  IntervalSet cold_calls_;
  IntervalSet stalls_;
  std::map<Cause, IntervalSet> stalls_by_cause_;
  Nanos last_work_at_ = 0;
  uint64_t submissions_ = 0;
  bool holds_compiler_ = false;
  bool loads_eagerly_ = false;
  bool only_probed_opencl_ = false;
  uint64_t contexts_ = 1;
};

}  // namespace coldtrace
