// CUPTI, when it attaches, waits for all work on the GPU while it holds the driver's lock. With a kernel
// that never ends, that would hang the whole program. This finds out beforehand, and holds up nobody.
#pragma once

#include <cstdint>

#include "agent/late/survey.h"
#include "proto/reasons.h"

namespace coldtrace::agent {

struct Drain {
  std::optional<Reason> problem;  // why CUPTI must not attach now
  uint64_t time = 0;              // that the work under way took to end
};

// It ruins any stream capture that the wrappers have not seen.
Drain probe_drain(const Contexts& contexts);

}  // namespace coldtrace::agent
