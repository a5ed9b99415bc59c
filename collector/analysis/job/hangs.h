#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Adds a finding for each hang, on the process at the end of its chain of waits, and counts that time as
// hung. The report's jobs must be known, with their clocks aligned. `is_live` says that the processes go on.
void find_hangs(Report& report, bool is_live);

}  // namespace coldtrace
