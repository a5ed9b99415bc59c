// Where a thread was seen during a gap, in the state that took most of it.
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

}  // namespace coldtrace::causes
