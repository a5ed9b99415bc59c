#pragma once

#include "collector/analysis/alignment.h"
#include "collector/analysis/thread_chain.h"
#include "collector/analysis/unclaimed_ops.h"
#include "collector/analysis/warmup.h"

namespace coldtrace {

// The analysis of one process. Calls wait in a reorder window until the device records and spans
// that explain them have had time to arrive.
class ProcessAnalysis {
 public:
  ProcessAnalysis(WarmupRule warmup, std::optional<Nanos> deadline) : warmup_(std::move(warmup)) {
    if (deadline) context_.judge.set_deadline(*deadline);
  }

  void consume(Batch batch);
  // Appends this process's findings, and returns its summary.
  ProcessSummary finish(std::vector<Finding>& findings);
  // The same for the calls that have left the reorder window. More may be consumed afterwards.
  ProcessSummary so_far(std::vector<Finding>& findings);
  // Every call that ended before this has left it.
  Nanos judged_until() const { return released_until_; }

 private:
  struct HeldCalls {
    Nanos complete_until;
    std::vector<Call> calls;
  };

  void note_extent(Nanos start, Nanos end);
  void take_device_ops(const std::vector<DeviceOp>& ops);
  void release_oldest();
  std::optional<DeviceOp> match_with_device(const Call& call);
  ThreadChain& chain_of(ThreadId thread);
  Nanos warm_since() const;
  ProcessSummary conclude(StepJudge& judge, FirstCalls& first_calls, std::vector<Finding>& findings);

  WarmupEnd warmup_;
  ProcessSummary summary_;
  bool missed_start_ = false;

  std::vector<CallInFlight> in_flight_;
  Nanos complete_until_ = 0;

  std::deque<HeldCalls> window_;
  size_t held_calls_ = 0;
  Nanos released_until_ = 0;

  // Whichever of a submission and its device record comes first waits here for the other.
  UnclaimedOps unclaimed_ops_;
  std::unordered_map<uint32_t, Call> unanswered_launches_;

  ProcessContext context_;
  std::map<ThreadId, ThreadChain> chains_;
  Alignment alignment_{context_.definitions};
};

}  // namespace coldtrace
