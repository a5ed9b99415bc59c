#pragma once

#include <cupti.h>

namespace coldtrace::agent::cupti {

// Subscribes to the calls of the table, one by one.
CUptiResult start_callbacks();
void stop_callbacks();

}  // namespace coldtrace::agent::cupti
