#pragma once

#include "collector/cli/analyse.h"
#include "collector/view/trace_page.h"

namespace coldtrace {

// The viewer's page for some traces, which are read more than once. It fills in the title and the command.
std::string page_of(const std::vector<std::string>& paths, AnalysisOptions options, PageOptions page);

}  // namespace coldtrace
