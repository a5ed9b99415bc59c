#pragma once

#include "collector/analysis/job/arrivals.h"

namespace coldtrace {

// The rank that waits least for the others is the one that they wait for. If it does so in the usual step,
// its finding takes the place of the bottlenecks that follow from it.
void find_late_rank(const Job& job, const Arrivals& arrivals, Report& report);

}  // namespace coldtrace
