#pragma once

#include "collector/events/batch.h"

namespace coldtrace {

// What a tracer adds to each submission, and leaves no record of. These are shares, since the cost follows
// the host's speed. docs/development/benchmarks.md has the measurements.
struct TracingOverhead {
  double of_call = 0;
  double of_dispatch = 0;  // Other profilers also record the framework's work between the calls.

  static TracingOverhead of(const ProcessInfo& info) {
    if (info.is_imported()) return {0.29, 0.26};
    if (info.level != "full") return {0.03};
    return {info.fact("opencl").empty() || info.only_probed_opencl() ? 0.25 : 0.67};
  }
};

}  // namespace coldtrace
