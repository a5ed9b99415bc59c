// `interrupts`: the thread kept its CPU, but the hypervisor or interrupt handlers had the use of it.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace::causes {

inline bool is_storm(const host_sample::CpuLoad& load) {
  return load.in_interrupts >= policy::kMinInterruptTime &&
         load.interrupts > policy::kInterruptStorm * load.usual_interrupts;
}

inline void interrupts(AttributionInput& input) {
  std::optional<host_sample::CpuLoad>& load = input.evidence.load;
  input.host.each<host_sample::CpuLoad>(
      input.thread, input.tail,
      [&](const HostSample& /*one*/, host_sample::CpuLoad content) { load = content; });
  if (ratio(input.time.stolen, input.left) >= policy::kMinCauseShare) {
    input.claim(Cause::Interrupts, input.time.stolen, false);
  } else {
    input.time.running += input.time.stolen;
  }
  // Most kernels charge a handler's time to the thread that it interrupted.
  if (load && is_storm(*load) && load->in_interrupts >= input.time.running)
    input.time.running -= input.claim(Cause::Interrupts, input.time.running, false);
}

}  // namespace coldtrace::causes
