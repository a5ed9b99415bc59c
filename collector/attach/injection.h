// Loads the agent into a process that was never prepared.
//
// One of its threads is borrowed for a single call, pthread_create. The new thread does the loading, so
// no thread of the program waits for the loader's lock, or runs our code.
#pragma once

#include "collector/attach/live_process.h"

namespace coldtrace {

// What forbids it, and the fix; empty if nothing is known to. It does not touch the process.
std::string obstacle_to_injection(const LiveProcess& process);

// Returns once the agent listens. Throws std::runtime_error otherwise.
void inject(const LiveProcess& process, const std::string& library);

}  // namespace coldtrace
