// Matches a job's collectives by communicator and sequence number, and compares when the ranks arrived.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

struct Arrivals {
  std::vector<Job::CollectiveTime> times;  // the costliest first
  // By process: how long after the others it typically arrives, at the call where that is longest.
  std::map<size_t, Nanos> lateness;
};

// The clocks must have been aligned.
Arrivals match_collectives(const Job& job, const Report& report);

}  // namespace coldtrace
