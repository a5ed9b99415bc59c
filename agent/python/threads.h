// Python's record of each thread, as another thread reads it.
#pragma once

#include <cstdint>

namespace coldtrace::agent::python {

// The kernel's id of the thread that a state belongs to.
uint32_t thread_of(uintptr_t thread_state);

// Searches the threads that are younger than the one with `older_state`. 0 if `thread` is not among them.
uintptr_t find_thread_state(uint32_t thread, uintptr_t older_state);

}  // namespace coldtrace::agent::python
