#pragma once

#include <unordered_map>

#include "collector/analysis/timeline/process_record.h"

namespace coldtrace {

// What every detector may read, besides its part of the account.
struct DetectorContext {
  const Definitions& definitions;
  const GpuRecord& gpus;
  const std::unordered_map<NameId, uint64_t>& other_calls;
  Nanos warm_since;
  Nanos run_length;  // after warm-up
  uint64_t steps;    // of the main loop
  Nanos usual_step;
  uint64_t warm_steps;
  bool has_tf32;               // on the GPUs in use
  Nanos forgotten_before = 0;  // Only some of the earlier stalls are still known.
  Nanos forgotten = 0;         // how much of the run that is

  bool is_extra_call(NameId api) const {
    const auto made = other_calls.find(api);
    return made != other_calls.end() && !policy::is_most(made->second, steps);
  }

  Nanos remembered_length() const { return run_length - std::min(forgotten, run_length); }
};

}  // namespace coldtrace
