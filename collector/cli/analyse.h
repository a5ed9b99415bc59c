// What the verbs that read traces share.
#pragma once

#include "collector/analysis/model/report.h"
#include "collector/cli/option_values.h"
#include "collector/cli/verbs.h"

namespace coldtrace {

struct AnalysisOptions {
  UnitOptions units;
  std::optional<Nanos> deadline;
  bool aggregates_ranks = true;
  std::map<ProcessId, Definitions>* definitions = nullptr;  // to be filled, for a second pass
  bool needs_named_ranges = true;
};

// A folder stands for the traces in it.
Report analyse(const std::vector<std::string>& paths, const AnalysisOptions& options);

void print(std::string_view text);

}  // namespace coldtrace
