#pragma once

#include <cupti.h>

namespace coldtrace::agent::cupti {

// Turns on kernel, copy, fill, graph, JIT and overhead records.
CUptiResult start_activity();

}  // namespace coldtrace::agent::cupti
