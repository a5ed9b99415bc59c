// Finds the step or request that a process has left open, and how long it has made no progress.
#pragma once

#include "collector/analysis/progress/progress_record.h"

namespace coldtrace {

// What is usual for the process's main loop.
struct LoopFacts {
  std::set<ThreadId> threads;  // empty if it has no loop
  bool is_warm = false;
  Nanos p99 = 0;        // of a step, or of a request if that is longer
  double launches = 0;  // in a step
  bool has_device_times = false;
  double idle_share = 0;
};

struct OpenUnitQuery {
  const ProgressRecord& record;
  const Definitions& definitions;
  const LoopFacts& loop;
  Nanos since = 0;  // Nothing is known of the time before.
  Nanos now = 0;
  bool has_dumps = false;  // So a silence with none means that the process was stopped.
  bool has_ended = false;  // at `now`, and not by finishing its work
};

OpenUnit find_open_unit(const OpenUnitQuery& query);

}  // namespace coldtrace
