#pragma once

#include "collector/analysis/budget/start_log.h"
#include "collector/analysis/model/report.h"

namespace coldtrace {

// Gives each moment of `startup` to one part, by the best evidence that covers it.
Startup start_budget(const StartLog& log, const std::vector<StartClaim>& of_stalls, Interval startup,
                     const ProcessSummary& process, const Definitions& definitions);

}  // namespace coldtrace
