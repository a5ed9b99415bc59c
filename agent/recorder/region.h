// The process's shared region, and the state that says who records into it.
#pragma once

#include <atomic>

#include "agent/hot.h"
#include "proto/ring.h"

namespace coldtrace::agent {

// Set once, before the level first rises, and never unmapped: threads may write until the very end.
inline ring::Region* shared_region = nullptr;

// Private to the process, so that a forked child can turn itself off without touching its parent.
// The wrappers read it from assembly.
COLDTRACE_HOT_DATA(level)
inline std::atomic<ring::Level> current_level asm("coldtrace_level"){ring::Level::Off};

inline bool recording() { return current_level.load(std::memory_order_acquire) != ring::Level::Off; }

inline void set_level(ring::Level level) {
  shared_region->header.level = level;
  current_level = level;
}

// Creates `shared_region` and returns its descriptor, or -1 with errno set.
int create_region();

// Takes the page faults of the rings now, so that no traced call does.
void prefault_region();

}  // namespace coldtrace::agent
