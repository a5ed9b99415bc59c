// Python's frames, without the GIL. The interpreter's memory is only ever read through the kernel,
// so a stale pointer or an unexpected build gives a short stack, never a crash.
#pragma once

#include <span>

#include "common/python/layout.h"
#include "proto/ring.h"

namespace coldtrace::agent::python {

// Call once, before the rest.
void find_interpreter();

// 0 if the calling thread has never run Python.
uintptr_t this_thread_state();

// These two are valid once some thread has a state.
const cpython::Layout& current_layout();
std::span<const std::byte> runtime_state();  // _PyRuntime

// Equal for the same instruction of the same code, and far cheaper than its frames.
uintptr_t place_of(uintptr_t thread_state);

enum class Depth : uint8_t {
  ToOwnFrame,  // the innermost frame of each file, as far out as the user's own
  ToCaller,    // and then the library's frame that called the user's code, if any
  Whole,       // every frame that there is room for
};

// Returns how many it has filled in.
size_t read_frames(uintptr_t thread_state, std::span<ring::Frame> frames, Depth reach = Depth::ToOwnFrame);

}  // namespace coldtrace::agent::python
