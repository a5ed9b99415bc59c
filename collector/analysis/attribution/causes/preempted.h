// `preempted`: the thread could have run, but another task had its CPU.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

// The content of the sample of that kind that shares most time with the stall.
template <typename Content>
std::optional<Content> closest(const AttributionInput& input) {
  std::optional<Content> best;
  Nanos most = 0;
  input.host.each<Content>(input.thread, input.tail, [&](const HostSample& one, Content content) {
    const Nanos shared = overlap({one.start, one.end}, input.tail);
    if (shared > most) best = content;
    most = std::max(most, shared);
  });
  return best;
}

inline void preempted(AttributionInput& input) {
  if (input.time.preempted == 0) return;
  Evidence& evidence = input.evidence;
  if (const auto delay = closest<host_sample::RunDelay>(input)) evidence.cpu = delay->cpu;
  if (const auto spell = closest<host_sample::Preempted>(input)) evidence.cpu = spell->cpu;
  evidence.preemptor = closest<host_sample::Preemptor>(input);
  evidence.placement = closest<host_sample::Placement>(input);
  const bool ours = evidence.preemptor && evidence.preemptor->is_tracer != 0;
  input.claim(ours ? Cause::Tracer : Cause::Preempted, input.time.preempted,
              ours ? evidence.preemptor->measured != 0 : input.time.is_exact);
}

}  // namespace coldtrace::causes
