// `tracer`: the agent's work on or beside this thread, and the collector's questions to NVML.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace::causes {

// After `preempted`: the tracer's work takes microseconds, but can be preempted like any other.
inline void tracer(AttributionInput& input) {
  const Nanos own = std::min(input.tracer, input.left - std::min(input.time.stolen, input.left));
  input.time.running -= std::min(input.claim(Cause::Tracer, own, input.tracer_measured), input.time.running);
}

inline void gpu_query(AttributionInput& input) {
  if (input.is_gap || input.may_be_device) return;
  input.host.each<host_sample::GpuQuery>(
      0, input.interval, [&](const HostSample& query, host_sample::GpuQuery /*none*/) {
        const Nanos shared = overlap({query.start, query.end}, input.interval);
        if (policy::is_most(shared, input.interval.length())) input.claim(Cause::Tracer, shared, false);
      });
}

}  // namespace coldtrace::causes
