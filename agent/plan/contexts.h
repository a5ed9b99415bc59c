// The primary contexts that a plan makes. It holds each only until the program does, so that the program's
// own release still destroys it.
#pragma once

#include <cstdint>

namespace coldtrace::agent::plan {

// For the plan's thread. Null if it failed.
void* retain_context(uint32_t device);
// It needs them no longer. With `unwanted`, the program is not going to ask for them either.
void finish_with_contexts(bool unwanted);

void note_program_retained(uint32_t device);
// True if that was the program's last reference.
bool note_program_released(uint32_t device);
bool holds_context(uint32_t device);

}  // namespace coldtrace::agent::plan
