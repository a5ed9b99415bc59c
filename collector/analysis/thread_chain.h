#pragma once

#include "collector/analysis/cold_thread.h"
#include "collector/analysis/investigator.h"
#include "collector/analysis/read_back_finder.h"
#include "collector/analysis/thread_habits.h"

namespace coldtrace {

// Follows one thread's chain of calls and gaps, picks out the odd parts, and deals them out to steps.
class ThreadChain {
 public:
  ThreadChain(ThreadId thread, ProcessContext& process);
  ThreadChain(const ThreadChain&) = delete;
  ThreadChain& operator=(const ThreadChain&) = delete;

  // `work` is the device's record of what the call submitted, if it has come.
  void observe(Call& call, const std::optional<DeviceOp>& work);
  void finish();
  const ColdThread& cold() const { return cold_; }
  Nanos last_active() const { return previous_end_; }

 private:
  void measure_gap(const Link& link);
  bool is_helpers_own_time(const Part& gap) const;
  bool is_rare(const uint64_t* calls_made) const;
  void measure_call(const Link& link);
  void measure_wait_without_device_times(const Link& link, Part part);
  void note_what_follows_extra_calls(const Call& launch);
  void follow_work(const Link& link, const DeviceOp* work, bool cold);
  void keep_if_odd(const Link& link, Part part, Baseline& baseline);
  void on_step(const Step& step);
  void release_parts_before(Nanos time);

  ProcessContext& process_;
  OwnQueue queue_;
  Investigator investigator_{process_, queue_};
  ThreadHabits habits_{process_, queue_};
  ReadBackFinder read_backs_{process_, queue_};
  StepFinder steps_;
  ColdThread cold_;
  Baseline waits_;
  std::shared_ptr<Pauses> pauses_ = std::make_shared<Pauses>();
  std::vector<Call> nested_;
  std::vector<Span> spans_;
  std::deque<Part> parts_;  // not yet dealt out, in order

  Suspect suspect_;      // reused
  Key extra_calls_ = 0;  // a digest of the optional calls since its last launch
  uint64_t step_count_ = 0;
  uint64_t copy_step_count_ = 0;  // apart, or a checkpoint would add hundreds to a period in steps
  Nanos previous_end_ = 0;
  Key previous_key_ = 0;
  Nanos preempted_ = 0;  // that no step has been told of
};

}  // namespace coldtrace
