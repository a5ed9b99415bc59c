// Drivers before 550 do not describe a kernel's parameters, and those before 545 do not tell its name. There,
// the agent follows each handle back to its name and its code, and reads the layout from the cubin.
#pragma once

#include <optional>
#include <string_view>

#include "agent/driver.h"
#include "agent/recorder/kernels.h"
#include "agent/wrap/call_frame.h"

namespace coldtrace::agent::code {

inline bool is_needed() { return driver.version != nullptr && driver.function_parameter == nullptr; }

// For a call that has succeeded.
void note_call(const TracedCall& call, const CallFrame& frame);

struct KernelOrigin {
  std::string_view name;  // empty if its lookup was not seen
  std::optional<std::span<const Parameter>> layout;
};

// Call it on the thread that has just launched the kernel.
KernelOrigin origin_of(const void* function);

}  // namespace coldtrace::agent::code
