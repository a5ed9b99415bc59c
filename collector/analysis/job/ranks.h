#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// True of the seconds around a finding, if the report also holds the process that they were taken from.
bool is_window_of_another(const ProcessSummary& process, const Report& report);
// Those, and the windows of a process that has a later one, which alone tells how it stands.
std::set<size_t> superseded_windows(const Report& report);

// Among the processes of one program, aggregates the findings that they share into one, and marks what one of
// them has alone or far worse.
void aggregate_ranks(Report& report);

}  // namespace coldtrace
