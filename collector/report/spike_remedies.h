#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string remedy(const Finding& finding, const Spike& detail, const ProcessSummary& process);
std::string remedy(const Finding& finding, const IdleWake& detail, const ProcessSummary& process);
std::string remedy(const Finding& finding, const HiddenSync& detail, const ProcessSummary& process);

}  // namespace coldtrace
