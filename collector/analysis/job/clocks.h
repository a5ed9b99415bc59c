#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// A collective ends on all ranks at nearly the same moment. That gives each clock's offset and drift, and the
// scatter that is left gives the error. Without collectives, the ends of steps serve.
void align_clocks(Job& job, Report& report);

}  // namespace coldtrace
