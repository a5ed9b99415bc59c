#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string title(const Finding& finding, const Misaligned& detail);
std::string evidence(const Finding& finding, const Misaligned& detail);
std::vector<std::string> notes(const Misaligned& detail);

}  // namespace coldtrace
