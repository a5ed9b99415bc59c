// Tells a wait for the GIL from other waits on a futex, and finds who holds it.
#pragma once

#include <cstdint>
#include <optional>

namespace coldtrace::agent::python {

// Both are 0 if the GIL is between two threads.
struct GilHolder {
  uint32_t thread = 0;
  uintptr_t state = 0;
};

// These two are only for the sampler's thread.

// The state of the thread that holds the GIL, or 0 if none does. `thread_state` is that of any thread.
uintptr_t gil_holder_state(uintptr_t thread_state);

// For a thread that is blocked on `futex`. Empty if that is no part of the GIL.
std::optional<GilHolder> find_gil_holder(uintptr_t thread_state, uintptr_t futex);

}  // namespace coldtrace::agent::python
