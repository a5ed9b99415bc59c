// Keeps the plan's steps apart from the program's work on the GPU. Loading code waits for every kernel that
// is running, and holds up all launches meanwhile. Beside a kernel that waits for a later launch, it would
// never end.
#pragma once

#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::plan {

// For the plan's thread. False if it is the program's turn; otherwise call end_step.
bool try_to_begin_step();
void end_step();

// No new step begins between these two. The first is true if one is under way.
bool keep_next_step_back();
void let_next_step_go();

// For as long as it lasts, no step is under way.
class Hold {
 public:
  Hold();
  Hold(const Hold&) = delete;
  Hold& operator=(const Hold&) = delete;
  ~Hold();

  // False if it gave up waiting for a step.
  bool is_held() const { return is_held_; }

 private:
  bool is_held_ = true;
};

bool submits_work(const TracedCall& call);
bool waits_for_work(const TracedCall& call);

// Inside a Hold, after a call that submits work has succeeded.
void note_submission(const TracedCall& call, const CallFrame& frame);
// `submissions_before` is what submissions() gave before the wait, which has succeeded.
void note_wait(const TracedCall& call, const CallFrame& frame, uint64_t submissions_before);
uint64_t submissions();

// The child has none of its parent's other threads.
void forget_turns_after_fork();

}  // namespace coldtrace::agent::plan
