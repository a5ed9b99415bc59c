#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// All that needs more than one process, once each has been concluded. It orders the processes and findings.
void judge_jobs(Report& report);

// Only the jobs and their hangs, for processes that are still running.
void judge_live_hangs(Report& report);

}  // namespace coldtrace
