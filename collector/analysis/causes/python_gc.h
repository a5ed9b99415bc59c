// `python-gc`: on this thread, or on another that held the GIL meanwhile.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void python_gc(Scene& scene) {
  if (!scene.is_gap) return;
  const std::deque<Span>& collections = scene.host.collections();
  for (auto next = std::ranges::upper_bound(collections, scene.tail.start, {}, &Span::end);
       next != collections.end() && next->start < scene.tail.end; ++next) {
    const bool own = next->thread == scene.call.thread;
    Nanos& pool = own ? scene.time.running : scene.time.blocked;
    const Nanos shared = overlap({next->start, next->end}, scene.tail);
    // A thread that slept on well past another's collection was not waiting for it.
    if (!own && 2 * shared < scene.tail.length()) continue;
    const Nanos got = scene.claim(Cause::PythonGc, own ? shared : std::min(shared, pool), own);
    pool -= std::min(got, pool);
    if (got > 0)
      scene.blame.clues.generation = std::max(scene.blame.clues.generation.value_or(0), next->subject);
  }
}

}  // namespace coldtrace::causes
