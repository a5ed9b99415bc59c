#pragma once

#include "collector/analysis/cold_thread.h"
#include "collector/analysis/hidden_work.h"
#include "collector/analysis/step_judge.h"

namespace coldtrace {

// Digests of submitted work, whose order does not matter. Without device times, a wait can only be
// held against other waits for the same work.
struct WorkDigest {
  Key shapes = 0;
  Key with_scalars = 0;

  void add(const Call& call);
};

// What the threads of one process have in common.
struct ProcessContext {
  Definitions definitions;
  // Kernels queued back to back leave holes of a few microseconds, which are not starvation.
  static constexpr Nanos kBackToBack = 20 * kMicrosecond;
  IntervalSet device_busy{kBackToBack};  // any device
  std::map<uint32_t, IntervalSet> busy_by_device;
  HiddenWork hidden_work;
  Baselines baselines;
  std::unordered_map<NameId, uint64_t> optional_calls_made;
  std::unordered_map<Key, uint64_t> extra_calls_seen;
  FirstCalls first_calls{definitions};
  StepJudge judge;
  uint64_t waits = 0;
  // When work was last submitted whose device time is not known. The GPU may have been busy with it.
  Nanos unaccounted_work_at = 0;

  bool without_device_times = false;
  WorkDigest work;                // since any thread last waited
  Baselines same_work_baselines;  // apart, because changing scalars make keys without end
};

// Follows one thread's chain of calls and gaps, picks out the odd parts, and deals them out to steps.
class ThreadChain {
 public:
  ThreadChain(ThreadId thread, ProcessContext& process);
  ThreadChain(const ThreadChain&) = delete;
  ThreadChain& operator=(const ThreadChain&) = delete;

  // `work` is the device's record of what the call submitted, if it has come.
  void observe(Call& call, const std::optional<DeviceOp>& work);
  void finish();
  Nanos last_active() const { return previous_end_; }

 private:
  void measure_gap(const Link& link);
  void measure_call(const Link& link);
  void measure_wait_without_device_times(const Link& link, Part part);
  void note_what_follows_extra_calls(const Call& launch);
  Nanos exposed_time(Interval interval, bool on_any_device) const;
  void keep_if_odd(Part part, Baseline& baseline);
  void on_step(const Step& step);
  void release_parts_before(Nanos time);

  ProcessContext& process_;
  StepFinder steps_;
  ColdThread cold_;
  Baseline waits_;
  std::shared_ptr<Pauses> pauses_ = std::make_shared<Pauses>();
  std::vector<Call> nested_;
  std::vector<Span> spans_;
  std::deque<Part> parts_;  // not yet dealt out, in order

  Suspect suspect_;             // reused
  std::set<uint32_t> devices_;  // that it has submitted to
  Key extra_calls_ = 0;         // a digest of the optional calls since its last launch
  uint64_t step_count_ = 0;
  Nanos previous_end_ = 0;
  Key previous_key_ = 0;
  Nanos last_wait_end_ = 0;
  uint64_t outstanding_ = 0;  // submissions since it last waited
  WorkDigest work_;           // likewise
};

}  // namespace coldtrace
