// Addresses to binaries, and call stacks. Slow: for first and stalled calls only.
#pragma once

#include "proto/ring.h"

namespace coldtrace::agent {

// Call once, before the rest.
void prepare_stacks();

[[gnu::cold, gnu::noinline]] ring::DefinitionId define_current_stack();

// The path of the loaded binary that contains `address`, or 0 for memory that is in none.
ring::DefinitionId define_binary_at(uintptr_t address);

}  // namespace coldtrace::agent
