#pragma once

#include "collector/analysis/findings.h"
#include "collector/analysis/kernel_times.h"

namespace coldtrace {

// The finding kind `misaligned`: compares launches of one kernel and shape by their pointers' alignment.
std::vector<Finding> find_misaligned(const KernelTimes& times, Nanos steady_since,
                                     const Definitions& definitions);

}  // namespace coldtrace
