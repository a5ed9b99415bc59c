#pragma once

#include <functional>

#include "collector/import/records.h"

namespace coldtrace::foreign {

// Hands the records on as the agent's would have come, and uses them up.
void emit_batches(Records& records, const std::function<void(Batch)>& consume);

}  // namespace coldtrace::foreign
