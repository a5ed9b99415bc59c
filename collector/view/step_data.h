// Steps over time, as JSON. `shift` leads from the process's clock to its axis.
#pragma once

#include "collector/report/json_tree.h"
#include "collector/view/process_detail.h"

namespace coldtrace {

// The main loop in at most `room` groups of steps.
Json grouped_steps_data(const ProcessSummary& process, Nanos shift, size_t room);
// The steps of one loop, each by itself.
Json single_steps_data(std::vector<StepRecord> steps, Key series, Nanos shift);

Json load_data(GpuLoad& load, Nanos shift);

}  // namespace coldtrace
