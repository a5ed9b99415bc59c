// What the viewer shows, as JSON. viewer/src/data.ts describes it.
#pragma once

#include "collector/report/excerpts.h"
#include "collector/report/live_finding.h"
#include "collector/report/time_tables.h"

namespace coldtrace {

// What a second pass over the events adds to a report.
struct Exhibits {
  const std::map<ProcessId, Definitions>& definitions;
  Excerpts excerpts;
  TimeTables tables;

  void consume(const Batch& batch);
};

std::string view_data(const std::string& title, const Report& report, const Exhibits& exhibits);
// `findings` are the newest first.
std::string live_view_data(const std::vector<LiveFinding>& findings, int64_t processes);

}  // namespace coldtrace
