#pragma once

#include "collector/analysis/attribution/init/cost_breakdown.h"
#include "collector/analysis/attribution/init/stream_blocks.h"

namespace coldtrace {

// One statement's initialisation, with those who waited for it.
struct InitStall {
  CostBreakdown cost;
  std::vector<StreamBlocks::StreamBlock::BlockedThread> victims;
  NameId blocker = 0;
  Nanos held = 0;       // after its launches had returned
  Nanos suspected = 0;  // the part of that which may have been ordinary
};

// The initialisation of all a process's threads. Its time is taken before any other rule's.
class InitLog {
 public:
  void set_info(const ProcessInfo& info);
  // Give it every call. Returns the call's entry among the stream blocks, if it has one.
  std::optional<size_t> observe(const CallContext& context, const DeviceOp* work);
  uint64_t submissions() const { return submissions_; }
  void keep(CostBreakdown cost) { costs_.push_back(std::move(cost)); }
  // For a phase that may yet grow.
  void note_unfinished(Interval interval) { stalls_.add({interval}); }

  // Time that makes a step cold, on whichever thread: the others may have waited for it.
  void note_cold(Interval interval) { cold_.add({interval}); }
  const IntervalSet& cold() const { return cold_; }
  Nanos cold_time_in(Interval interval) const { return cold_.covered(interval); }
  void note_tuning(Interval interval) {
    tuning_.add({interval});
    note_cold(interval);
  }
  const IntervalSet& tuning() const { return tuning_; }
  void note_cold_call(Interval interval) { cold_calls_.add({interval}); }
  const IntervalSet& cold_calls() const { return cold_calls_; }
  // At start-up, a program may do anything before it loads code that it has read from a file.
  bool may_compile() const { return holds_compiler_ || last_work_at_ != 0; }

  bool is_full() const;
  // Hands over what it holds, but for what follows the last work, which may be the process's shutdown.
  std::vector<InitStall> take();
  // Of all that has been taken.
  const IntervalSet& stalls() const { return stalls_; }
  // Likewise: the cause that took most of that time, and how much.
  CauseShare main_cause_in(Interval interval) const;

 private:
  InitStall with_victims(CostBreakdown cost) const;

  StreamBlocks blocks_;
  std::vector<CostBreakdown> costs_;
  IntervalSet cold_;
  IntervalSet tuning_;
  IntervalSet cold_calls_;
  IntervalSet stalls_;
  std::map<Cause, IntervalSet> stalls_by_cause_;
  Nanos last_work_at_ = 0;
  uint64_t submissions_ = 0;
  bool holds_compiler_ = false;
  bool loads_eagerly_ = false;
};

}  // namespace coldtrace
