// The words for findings of the kind `bottleneck`.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string title(const Finding& finding, const Bottleneck& detail);
std::string evidence(const Finding& finding, const Bottleneck& detail);

}  // namespace coldtrace
