#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string remedy(const Finding& finding, const Misaligned& detail, const ProcessSummary& process);

}  // namespace coldtrace
