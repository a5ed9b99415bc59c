// `gpu-shared`: the GPU took turns between this process and others.
#pragma once

#include "collector/analysis/clues.h"
#include "collector/analysis/gpu_record.h"

namespace coldtrace::causes {

inline bool gpu_shared(const GpuRecord& gpus, Interval interval, Clues& clues) {
  const std::optional<reading::GpuState> state = gpus.shared(interval);
  // A kernel may run long for its data, beside a process that only holds a context.
  if (!state || (clues.ran_long && !gpus.is_newcomer(*state))) return false;
  clues.gpu = state;
  return true;
}

}  // namespace coldtrace::causes
