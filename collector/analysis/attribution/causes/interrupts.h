// `interrupts`: the thread kept its CPU, but the hypervisor or interrupt handlers had the use of it.
#pragma once

#include "collector/analysis/attribution/attribution_input.h"
#include "collector/analysis/policy.h"

namespace coldtrace::causes {

inline bool is_storm(const reading::CpuLoad& load) {
  return load.in_interrupts >= policy::kMinInterruptTime && load.interrupts > 5 * load.usual_interrupts;
}

inline void interrupts(AttributionInput& input) {
  std::optional<reading::CpuLoad>& load = input.evidence.load;
  input.host.each<reading::CpuLoad>(
      input.thread, input.tail, [&](const Reading& /*one*/, reading::CpuLoad content) { load = content; });
  if (4 * input.time.stolen >= input.left) {
    input.claim(Cause::Interrupts, input.time.stolen, false);
  } else {
    input.time.running += input.time.stolen;
  }
  // Most kernels charge a handler's time to the thread that it interrupted.
  if (load && is_storm(*load) && load->in_interrupts >= input.time.running)
    input.time.running -= input.claim(Cause::Interrupts, input.time.running, false);
}

}  // namespace coldtrace::causes
