// What lies behind the descriptors that a thread is blocked on.
#pragma once

#include "common/wait_kind.h"

namespace coldtrace::agent::sampler {

struct DescriptorTarget {
  ring::WaitTarget target = ring::WaitTarget::Unknown;
  ring::DefinitionId name = 0;  // a socket's protocol, or the child whose output is in the pipe
};

// For a call whose wait is Input or Output. Of several descriptors, a socket counts before a terminal, and
// that before a pipe, since an event loop also watches a pipe of its own.
DescriptorTarget target_of_descriptors(uint32_t thread, const SystemCall& call);

}  // namespace coldtrace::agent::sampler
