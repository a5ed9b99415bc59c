// Addresses to binaries, and call stacks. Slow: for first and stalled calls only.
#pragma once

#include "proto/ring.h"

namespace coldtrace::agent {

// Call once, before the rest.
void prepare_stacks();

[[gnu::cold, gnu::noinline]] ring::DefinitionId define_current_stack(uintptr_t python_state);
// Of any thread, while it runs.
ring::DefinitionId define_python_stack(uintptr_t python_state);

// The path of the loaded binary that contains `address`, or 0 for memory that is in none.
ring::DefinitionId define_binary_at(uintptr_t address);

// True if the path of some loaded binary holds this text.
bool is_loaded(const char* part);

}  // namespace coldtrace::agent
