// `device-slow`: work started late or ran long. `gpu-shared` and `gpu-clocks` say why, if NVML shows it.
#pragma once

#include "collector/analysis/causes/scene.h"
#include "collector/analysis/gpu_record.h"

namespace coldtrace::causes {

inline void device_slow(Scene& scene) { scene.claim(Cause::DeviceSlow, scene.device_delay, true); }

// For the end of the run, because NVML is asked only now and then.
inline Cause why_device_was_slow(const GpuRecord& gpus, Interval interval, Clues& clues) {
  clues.gpu = gpus.shared(interval);
  if (clues.gpu && (gpus.is_newcomer(*clues.gpu) || !clues.ran_long)) return Cause::GpuShared;
  clues.gpu = clues.ran_long ? gpus.slowed(interval) : std::nullopt;
  return clues.gpu ? Cause::GpuClocks : Cause::DeviceSlow;
}

}  // namespace coldtrace::causes
