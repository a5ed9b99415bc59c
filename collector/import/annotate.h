#pragma once

#include "collector/import/records.h"

namespace coldtrace::foreign {

// Works out what the agent would have recorded with each call: its kernel, whether it is nested or a
// first, and its phase. Afterwards every record has a process, and all but device work have a thread.
// Returns the processes that loaded code which they had made themselves.
std::set<uint32_t> annotate(Records& records);

}  // namespace coldtrace::foreign
