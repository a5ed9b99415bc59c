#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Blames the ranks' waits in collectives on whichever other process stalled at those moments.
void find_late_peers(const Job& job, Report& report);

}  // namespace coldtrace
