// `device-slow`: work started late or ran long. `gpu-shared` and `gpu-clocks` say why, if NVML shows it.
#pragma once

#include "collector/analysis/causes/gpu_clocks.h"
#include "collector/analysis/causes/gpu_shared.h"
#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void device_slow(Scene& scene) { scene.claim(Cause::DeviceSlow, scene.device_delay, true); }

// For the end of the run, because NVML is asked only now and then.
inline Cause why_device_was_slow(const GpuRecord& gpus, Interval interval, Clues& clues) {
  if (gpu_shared(gpus, interval, clues)) return Cause::GpuShared;
  return gpu_clocks(gpus, interval, clues) ? Cause::GpuClocks : Cause::DeviceSlow;
}

}  // namespace coldtrace::causes
