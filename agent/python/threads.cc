#include "agent/python/threads.h"

#include "agent/own_memory.h"
#include "agent/python/frames.h"

namespace coldtrace::agent::python {

uint32_t thread_of(uintptr_t thread_state) {
  const auto id = read_value<uint64_t>(thread_state + current_layout().thread_id);

  return current_layout().minor == 10 ? read_value<uint32_t>(id + kIdInPthread) : static_cast<uint32_t>(id);
}

uintptr_t find_thread_state(uint32_t thread, uintptr_t older_state) {
  uintptr_t state = older_state;
  for (int count = 0; state != 0 && count < kMaxThreads; ++count) {
    state = read_value<uintptr_t>(state + cpython::kThreadYounger);
    if (state != 0 && thread_of(state) == thread) return state;
  }
  return 0;
}

}  // namespace coldtrace::agent::python
