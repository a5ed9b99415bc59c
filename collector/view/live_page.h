#pragma once

#include "collector/report/live_finding.h"

namespace coldtrace {

struct ServiceState {
  std::vector<LiveFinding> findings;    // the newest first
  std::vector<ProcessSummary> watched;  // as of their latest review
  int64_t processes = 0;
  uint64_t dropped = 0;
};

// The data of the page of `coldtrace serve`, as JSON.
std::string live_page_data(ServiceState state);

}  // namespace coldtrace
