#pragma once

#include "collector/import/import.h"
#include "collector/import/records.h"

namespace coldtrace::foreign {

// Reads what PyTorch's profiler writes with export_chrome_trace.
Records read_torch_json(const std::string& path, const Listener& listener);

}  // namespace coldtrace::foreign
