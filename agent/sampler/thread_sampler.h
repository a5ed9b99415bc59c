// Takes the samples of one thread.
#pragma once

#include "agent/sampler/children.h"
#include "agent/sampler/thread_state.h"

namespace coldtrace::agent::sampler {

class ThreadSampler {
 public:
  // Empty if the thread woke meanwhile, so that the parts might not belong together.
  std::optional<ring::SampleRecord> take(uint32_t thread, uintptr_t python_state, ring::SampleTrigger trigger,
                                         uint64_t last_call);
  // Whether the latest sample is worth recording, of a thread that has long made no call.
  bool shows_change() const { return shows_change_; }
  bool waits_for_mutex() const { return previous_.wait == ring::Wait::Lock; }

 private:
  struct Usage {
    uint64_t time = 0;  // 0 if it was not read
    ChildrenUsage children;
    uint64_t threads_time = 0;
  };

  void add_producers(ring::SampleRecord& sample, uint64_t cpu_time);
  void compare_with_previous(const ring::SampleRecord& sample, uint64_t cpu_time);

  uint64_t last_call_ = 0;
  ring::SampleRecord previous_{};
  uint64_t cpu_time_ = 0;  // at the previous sample
  Usage usage_;
  ring::DefinitionId reported_stack_ = 0;
  uint64_t move_due_at_ = 0;
  bool shows_change_ = false;
};

}  // namespace coldtrace::agent::sampler
