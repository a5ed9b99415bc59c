#pragma once

#include "agent/clock.h"
#include "proto/ring.h"

namespace coldtrace::agent {

inline constexpr uint64_t kSlowCall = 200 * kMicrosecond;

// Decides which of a thread's calls pay for a stack.
class StackBudget {
 public:
  // Takes a call in, if neither it nor the gap before it is long enough to deserve one.
  bool pass_if_prompt(ring::CallClass call_class, uint64_t start, uint64_t end);

  // For the thread that takes this one's place. Otherwise each request's thread would pay as a new program
  // does.
  StackBudget handed_on() const {
    StackBudget next = *this;
    next.previous_end_ = 0;
    return next;
  }

  uint64_t previous_end() const { return previous_end_; }
  bool deserves_stack(const ring::CallRecord& call);
  // For a call that got one, which took until `done`.
  void charge(const ring::CallRecord& call, uint64_t done);

 private:
  static constexpr size_t kClasses = static_cast<size_t>(ring::CallClass::Last) + 1;

  bool is_due_as_habit(const ring::CallRecord& call);
  bool is_sampled_wait(const ring::CallRecord& call);

  uint64_t previous_end_ = 0;
  uint64_t usual_gap_ = 0;
  std::array<uint64_t, kClasses> usual_duration_{};  // by class

  uint64_t stall_ = 0;  // the length of the latest call or gap that stood out
  uint64_t rests_until_ = 0;
  uint64_t timing_rests_until_ = 0;
  bool stalled_since_timing_ = false;

  // Stalls that come all the time from known places, such as the gap between steps, are let pass.
  std::array<ring::DefinitionId, 8> recent_stacks_{};
  uint32_t stacks_taken_ = 0;
  uint64_t familiar_stall_ = 0;
  uint64_t familiar_until_ = 0;

  uint64_t last_allocation_at_ = 0;
  uint64_t run_rests_until_ = 0;
  std::array<uint32_t, kClasses> costly_calls_{};  // by class
  uint64_t waits_ = 0;
  uint64_t next_sampled_wait_ = 64;
};

}  // namespace coldtrace::agent
