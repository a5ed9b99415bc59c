// Which streams may be given events. An event makes later work in its hardware queue wait for earlier work,
// which the program must not be able to tell.
#pragma once

#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::timing {

// Reads the settings. Call once, after the driver's queries have been found.
void prepare_stream_rules();

// The handle that means the same in every entry point.
inline uint64_t explicit_stream(uint64_t stream, const TracedCall& call) {
  constexpr uint64_t kLegacy = 1;
  constexpr uint64_t kPerThread = 2;
  return stream != 0 ? stream : call.has_per_thread_default ? kPerThread : kLegacy;
}

// Give them every launch whose stream differs from the thread's last, and every one that has attributes.
void note_stream_in_use(uint64_t stream);
void note_attributes(const CallFrame::LaunchConfig& config, void* function, uint64_t stream);

bool may_time_any_stream();
bool may_time(uint64_t stream);

}  // namespace coldtrace::agent::timing
