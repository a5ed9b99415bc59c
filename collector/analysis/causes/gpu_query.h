// `tracer`: the collector's own questions to NVML, which can hold up the driver and the device.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void gpu_query(Scene& scene) {
  if (scene.is_gap || scene.may_be_device) return;
  scene.host.each<reading::GpuQuery>(0, scene.interval,
                                     [&](const Reading& query, reading::GpuQuery /*none*/) {
                                       const Nanos shared = overlap({query.start, query.end}, scene.interval);
                                       if (2 * shared >= scene.interval.length())
                                         scene.claim(Cause::Tracer, shared, false);
                                     });
}

}  // namespace coldtrace::causes
