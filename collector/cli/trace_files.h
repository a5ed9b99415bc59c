#pragma once

#include <functional>

#include "collector/events/batch.h"

namespace coldtrace {

// Reads traces of any format. A folder stands for the traces in it. Returns why they are not whole.
std::vector<std::string> read_traces(const std::vector<std::string>& paths,
                                     const std::function<void(Batch)>& consume);

}  // namespace coldtrace
