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
  Nanos watched_since;  // 0 if no thread was ever watched
};

struct Spikes {
  std::vector<Finding> findings;
  std::vector<Stall> confirmed;  // pauses that only their period shows to be stalls
};

// The finding kind `spike`, of settled stalls.
Spikes find_spikes(std::vector<Stall> stalls, const SpikeContext& context);

}  // namespace coldtrace
