#pragma once

#include "collector/analysis/gpu_record.h"
#include "collector/analysis/stall.h"

namespace coldtrace {

struct SpikeContext {
  const IntervalSet& first_calls;
  const Definitions& definitions;
  Nanos steady_since;
  Nanos run_length;
  const GpuRecord& gpus;
};

// Leaves each lost moment in one stall, in order of time, and with its final cause.
std::vector<Stall> settle(std::vector<Stall> stalls, const SpikeContext& context);

// The finding kind `spike`, of settled stalls.
std::vector<Finding> find_spikes(std::vector<Stall> stalls, const SpikeContext& context);

}  // namespace coldtrace
