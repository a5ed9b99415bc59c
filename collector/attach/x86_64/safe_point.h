#pragma once

#include <memory>

#include "collector/attach/remote_memory.h"
#include "collector/attach/x86_64/tracee.h"

namespace coldtrace {

// Halts a thread that cannot be holding a lock of the allocator or the loader: one that is asleep in a
// plain wait, or else inside the driver. Null if there was none by the deadline. Throws
// std::runtime_error if ptrace is refused.
std::unique_ptr<Tracee> halt_at_safe_point(const LiveProcess& process, const RemoteMemory& memory,
                                           Nanos deadline);

}  // namespace coldtrace
