#pragma once

#include <cupti.h>

#include "agent/cupti/source.h"

namespace coldtrace::agent::cupti {

// Subscribes to the calls of the table, one by one.
CUptiResult start_callbacks(Start start);
// Begins to count the calls that are under way, as a late start does at once.
void prepare_gate();
// After that: from now on, each driver call waits at the gate until that is opened.
void hold_calls();
void stop_callbacks();

}  // namespace coldtrace::agent::cupti
