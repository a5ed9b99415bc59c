// What a trace needs for `coldtrace plan`: who the process is, and which contexts, code and kernels it used.
#pragma once

#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::plan {

struct EarlyEvents {
  uint32_t forks = 0;
  uint32_t variable_changes = 0;
  uint32_t loading_changes = 0;
};

// Call inside the program's cuInit, once there is a region.
void describe_process(EarlyEvents before_init);

// For a call about code that has succeeded.
void note_call(const TracedCall& call, const CallFrame& frame);

}  // namespace coldtrace::agent::plan
