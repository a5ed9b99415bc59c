// `preempted`: the thread could have run, but another task had its CPU.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

// The content of the reading of that kind that shares most time with the stall.
template <typename Content>
std::optional<Content> closest(const AttributionInput& input) {
  std::optional<Content> best;
  Nanos most = 0;
  input.host.each<Content>(input.thread, input.tail, [&](const Reading& one, Content content) {
    const Nanos shared = overlap({one.start, one.end}, input.tail);
    if (shared > most) best = content;
    most = std::max(most, shared);
  });
  return best;
}

inline void preempted(AttributionInput& input) {
  if (input.time.preempted == 0) return;
  Evidence& evidence = input.evidence;
  if (const auto delay = closest<reading::RunDelay>(input)) evidence.cpu = delay->cpu;
  if (const auto spell = closest<reading::Preempted>(input)) evidence.cpu = spell->cpu;
  evidence.rival = closest<reading::Rival>(input);
  evidence.placement = closest<reading::Placement>(input);
  const bool ours = evidence.rival && evidence.rival->is_tracer != 0;
  input.claim(ours ? Cause::Tracer : Cause::Preempted, input.time.preempted,
              ours ? evidence.rival->measured != 0 : input.time.is_exact);
}

}  // namespace coldtrace::causes
