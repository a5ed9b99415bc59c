// `preempted`: the thread could have run, but another task had its CPU.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

// The content of the reading of that kind that shares most time with the stall.
template <typename Content>
std::optional<Content> closest(const Scene& scene) {
  std::optional<Content> best;
  Nanos most = 0;
  scene.host.each<Content>(scene.call.thread, scene.tail, [&](const Reading& one, Content content) {
    const Nanos shared = overlap({one.start, one.end}, scene.tail);
    if (shared > most) best = content;
    most = std::max(most, shared);
  });
  return best;
}

inline void preempted(Scene& scene) {
  if (scene.time.preempted == 0) return;
  Clues& clues = scene.blame.clues;
  if (const auto delay = closest<reading::RunDelay>(scene)) clues.cpu = delay->cpu;
  if (const auto spell = closest<reading::Preempted>(scene)) clues.cpu = spell->cpu;
  clues.rival = closest<reading::Rival>(scene);
  clues.placement = closest<reading::Placement>(scene);
  const bool ours = clues.rival && clues.rival->is_tracer != 0;
  scene.claim(ours ? Cause::Tracer : Cause::Preempted, scene.time.preempted,
              ours ? clues.rival->measured != 0 : scene.time.is_exact);
}

}  // namespace coldtrace::causes
