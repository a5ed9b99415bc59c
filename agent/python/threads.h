// Python's record of each thread, as another thread reads it.
#pragma once

#include <cstdint>

#include "agent/own_memory.h"
#include "common/python/layout.h"

namespace coldtrace::agent::python {

// The kernel's id of the thread that a state belongs to.
uint32_t thread_of(uintptr_t thread_state);

// Searches the threads that are younger than the one with `older_state`. 0 if `thread` is not among them.
uintptr_t find_thread_state(uint32_t thread, uintptr_t older_state);

// The list changes meanwhile, so a walk may stray into freed memory, or go round.
inline constexpr int kMaxThreads = 256;

// Visits that state, if it is not 0, and all the others of its interpreter.
void for_each_state(uintptr_t some_state, auto visit) {
  for (const int link : {cpython::kThreadYounger, cpython::kThreadOlder}) {
    uintptr_t state = some_state;
    for (int count = 0; state != 0 && count < kMaxThreads; ++count) {
      visit(state);
      state = read_value<uintptr_t>(state + link);
    }
  }
}

}  // namespace coldtrace::agent::python
