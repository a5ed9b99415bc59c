// A launch whose kernel needs more stack than the context's limit raises it, and must first wait for
// the GPU to drain. No record tells of that, but the limit does.
#pragma once

#include <cstdint>

namespace coldtrace::agent {

// Asks for the current context's limit. Returns it if it has risen since it was last asked for, or
// else 0.
uint32_t stack_limit_if_raised(void* context);

}  // namespace coldtrace::agent
