#pragma once

#include <cupti.h>

#include "agent/cupti/source.h"

namespace coldtrace::agent::cupti {

// Turns on kernel, copy, fill, graph, JIT and overhead records.
CUptiResult start_activity(Start start);
// Takes the finished records. True if there are no others, and so no recorded work is left on the GPU.
bool is_activity_over();
// Takes the last records, and leaves CUPTI as another client expects to find it.
void stop_activity();

}  // namespace coldtrace::agent::cupti
