// `interrupts`: the thread kept its CPU, but the hypervisor or interrupt handlers had the use of it.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline bool is_storm(const reading::CpuLoad& load) {
  constexpr Nanos kBeyondRounding = 20 * kMillisecond;
  return load.in_interrupts >= kBeyondRounding && load.interrupts > 5 * load.usual_interrupts;
}

inline void interrupts(Scene& scene) {
  std::optional<reading::CpuLoad>& load = scene.blame.clues.load;
  scene.host.each<reading::CpuLoad>(
      scene.call.thread, scene.tail,
      [&](const Reading& /*one*/, reading::CpuLoad content) { load = content; });
  if (4 * scene.time.stolen >= scene.left) {
    scene.claim(Cause::Interrupts, scene.time.stolen, false);
  } else {
    scene.time.running += scene.time.stolen;
  }
  // Most kernels charge a handler's time to the thread that it interrupted.
  if (load && is_storm(*load) && load->in_interrupts >= scene.time.running)
    scene.time.running -= scene.claim(Cause::Interrupts, scene.time.running, false);
}

}  // namespace coldtrace::causes
