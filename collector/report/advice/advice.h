#pragma once

#include "collector/analysis/model/report.h"
#include "collector/report/advice/fix.h"

namespace coldtrace {

// What to change, best first. There is always one, if only to say that nothing can be done.
std::vector<Fix> fixes_for(const Finding& finding, const ProcessSummary& process);

// The first one's text.
std::string remedy_for(const Finding& finding, const ProcessSummary& process);

}  // namespace coldtrace
