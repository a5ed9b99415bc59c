// `python-gc`: on this thread, or on another that held the GIL meanwhile.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace::causes {

inline void python_gc(AttributionInput& input) {
  if (!input.is_gap) return;
  const std::deque<Span>& collections = input.host.collections();
  for (auto next = std::ranges::upper_bound(collections, input.tail.start, {}, &Span::end);
       next != collections.end() && next->start < input.tail.end; ++next) {
    const bool own = next->thread == input.thread;
    Nanos& pool = own ? input.time.running : input.time.blocked;
    const Nanos shared = overlap({next->start, next->end}, input.tail);
    // A thread that slept on well past another's collection was not waiting for it.
    if (!own && !policy::is_most(shared, input.tail.length())) continue;
    const Nanos got = input.claim(Cause::PythonGc, own ? shared : std::min(shared, pool), own);
    pool -= std::min(got, pool);
    if (got == 0) continue;
    input.evidence.generation = std::max(input.evidence.generation.value_or(0), next->subject);
    input.host.each<host_sample::StackSample>(
        next->thread, {next->start, next->end},
        [&](const HostSample& /*one*/, host_sample::StackSample sample) {
          const auto stack = static_cast<StackId>(sample.stack);
          if (sample.wait == 0 && has_place(input.definitions.find_site(stack))) input.evidence.where = stack;
        });
  }
}

}  // namespace coldtrace::causes
