// `gpu-clocks`: work ran long while the clock was down.
#pragma once

#include "collector/analysis/clues.h"
#include "collector/analysis/gpu_record.h"

namespace coldtrace::causes {

inline bool gpu_clocks(const GpuRecord& gpus, Interval interval, Clues& clues) {
  if (clues.ran_long) clues.gpu = gpus.slowed(interval);
  return clues.gpu.has_value();
}

}  // namespace coldtrace::causes
