#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string title(const Finding& finding, const Bottleneck& detail);
std::string evidence(const Finding& finding, const Bottleneck& detail);
std::vector<std::string> notes(const Finding& finding, const Bottleneck& detail,
                               const ProcessSummary& process);
// For a bottleneck that is no warning.
std::string bottleneck_line(const Finding& finding, const ProcessSummary& process);

}  // namespace coldtrace
