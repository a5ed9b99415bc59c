#pragma once

#include <functional>

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Traces that have been analysed once. A page needs to read them again, for the places that the report names.
struct AnalysedTraces {
  const Report& report;
  const std::map<ProcessId, Definitions>& definitions;
  std::function<void(const std::function<void(Batch)>& consume)> read;

  const Definitions& definitions_of(size_t process) const {
    return definitions.at(report.processes[process].id);
  }
};

}  // namespace coldtrace
