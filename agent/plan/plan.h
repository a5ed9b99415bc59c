// COLDTRACE_PLAN: decides whether the plan applies and when it may begin, and fits it in with the program's
// calls.
#pragma once

#include "agent/plan/notes.h"

namespace coldtrace::agent::plan {

// Call as the process starts, after note_invocation. `path` may be null.
void read_plan(const char* path, EarlyEvents so_far);
// Call after each fork or change of a CUDA_ variable that comes before the program's cuInit. `variable` is
// empty for a fork.
void note_early_event(EarlyEvents so_far, std::string_view variable);
void start_over_in_child();

// True if the wrapper of that call must go through `call_beside_plan`. Once false, it stays so.
bool watches(const TracedCall& call);

// How the wrapper makes the call. Given a function, it records a call of that in place of the driver's.
struct Wrapped {
  int (*call)(void* self, void* in_place);
  void* self;
};
int call_beside_plan(const TracedCall& call, const CallFrame& frame, Wrapped wrapped);

}  // namespace coldtrace::agent::plan
