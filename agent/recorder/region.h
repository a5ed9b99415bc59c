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

// When recording last began after a break, or 0. What began before may have ended unseen.
inline std::atomic<uint64_t> resumed_at{0};
// True if the program ran for a time with no recording, so that a new kernel may not be new to it.
inline std::atomic<bool> missed_start{false};

inline bool recording() { return current_level.load(std::memory_order_acquire) != ring::Level::Off; }

inline void set_level(ring::Level level) {
  shared_region->header.level = level;
  current_level = level;
}

// Creates `shared_region` and returns its descriptor, or -1 with errno set.
int create_region();

// The agent's tables are large and mostly untouched. Where the kernel backs all memory with huge pages, each
// first use of an entry would stall its call, and cost the program 2 MB.
void keep_tables_in_small_pages();

// Takes the page faults of the rings now, so that no traced call does.
void prefault_region();

}  // namespace coldtrace::agent
