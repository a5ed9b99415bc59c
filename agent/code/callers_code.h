#pragma once

#include "agent/code/bytes.h"

namespace coldtrace::agent::code {

// The fat binaries of the program or library that has called CUDA on this thread. Empty if it has none.
Bytes fat_binaries_of_caller();

}  // namespace coldtrace::agent::code
