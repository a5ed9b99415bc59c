// `host-blocked` and `host-busy`: the program's own doing, between its calls.
#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace::causes {

inline void note_whereabouts(Scene& scene, bool blocked) {
  Clues& clues = scene.blame.clues;
  const auto take = [&](StackId stack) {
    if (clues.where == 0 || scene.definitions.site(stack)) clues.where = stack;
  };
  scene.host.each<reading::Whereabouts>(scene.call.thread, scene.tail,
                                        [&](const Reading& /*one*/, reading::Whereabouts where) {
                                          if ((where.wait != 0) == blocked && where.stack != 0)
                                            take(static_cast<StackId>(where.stack));
                                        });
  for (const Span& span : scene.spans) {
    if (span.kind == (blocked ? SpanKind::Slept : SpanKind::Ran) && span.subject != 0 &&
        span.end > scene.tail.start && span.end <= scene.tail.end)
      take(span.subject);
  }
}

inline void host_blocked(Scene& scene) {
  if (!scene.is_gap) return;
  scene.blame.clues.wait = scene.host.wait_in(scene.call.thread, scene.tail);
  scene.claim(Cause::HostBlocked, scene.time.blocked, scene.time.is_exact);
  note_whereabouts(scene, scene.time.blocked > scene.time.running);
}

inline void host_busy(Scene& scene) {
  if (scene.is_gap && !scene.may_be_device)
    scene.claim(Cause::HostBusy, scene.time.running, scene.time.is_exact);
}

}  // namespace coldtrace::causes
