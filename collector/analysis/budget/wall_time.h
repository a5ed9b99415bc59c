#pragma once

#include "collector/analysis/model/report.h"
#include "collector/analysis/timeline/process_record.h"

namespace coldtrace {

struct RunMilestones {
  Nanos warm_since = kLatestTime;
  Nanos last_work_at = 0;
  Nanos idle = 0;  // between those two
};

// Its exec, if the trace goes back that far; otherwise its first event.
Nanos start_of(const ProcessSummary& process);

// Divides the time from the process's exec to its end. Where the trace lacks those, its events' extent
// serves.
WallTime wall_time_of(const ProcessSummary& process, const RunMilestones& run);

}  // namespace coldtrace
