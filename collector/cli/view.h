#pragma once

#include "collector/cli/analyse.h"

namespace coldtrace {

// The viewer's page for some traces, which are read twice.
std::string page_of(const std::vector<std::string>& paths, AnalysisOptions options);

}  // namespace coldtrace
