#pragma once

#include <cupti.h>

namespace coldtrace::agent::cupti {

// Turns on kernel, copy, fill, graph, JIT and overhead records.
CUptiResult start_activity();
// Takes the last records, and leaves CUPTI as another client expects to find it.
void stop_activity();

}  // namespace coldtrace::agent::cupti
