// What the verbs that read traces share.
#pragma once

#include "collector/analysis/model/report.h"
#include "collector/cli/option_values.h"

namespace coldtrace {

struct AnalysisOptions {
  std::string warmup_until;  // a time, an NVTX name, or empty
  std::optional<Nanos> deadline;
  bool folds_ranks = true;
  std::map<ProcessId, Definitions>* definitions = nullptr;  // to be filled, for a second pass
};

// A folder stands for the traces in it.
Report analyse(const std::vector<std::string>& paths, const AnalysisOptions& options);

void print(std::string_view text);

}  // namespace coldtrace
