#pragma once

#include "collector/analysis/findings.h"

namespace coldtrace {

std::string remedy(const Finding& finding, const FirstCall& detail, const ProcessSummary& process);

}  // namespace coldtrace
