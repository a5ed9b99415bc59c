// One run of the command of `coldtrace fix`.
#pragma once

#include "collector/cli/signals.h"
#include "collector/fix/settings.h"

namespace coldtrace {

struct TrialRequest {
  const std::vector<std::string>& command;
  const std::string& until;  // empty to let the command end by itself
  Variables variables;
  std::filesystem::path stem;     // of its trace and its log
  bool is_for_diagnosis = false;  // The first run is, and the user is told if it goes on for long.
};

struct Trial {
  std::string failure;  // as a clause about the command; empty if all went well
  Report report;
  Nanos cold_time = 0;  // what `fix` tries to shorten
};

// Ends this process by a signal that `signals` takes, once the run has ended by it too.
Trial run_trial(const TrialRequest& request, const Signals& signals,
                const std::function<void()>& before_dying);

}  // namespace coldtrace
