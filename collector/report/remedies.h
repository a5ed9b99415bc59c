#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// What to change, and at what price. It goes by the finding's leading cause.
std::string remedy_for(const Finding& finding, const ProcessSummary& process);

}  // namespace coldtrace
