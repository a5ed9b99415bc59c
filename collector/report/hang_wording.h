#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string title(const Finding& finding, const Hang& detail);
std::string evidence(const Finding& finding, const Hang& detail);
std::vector<std::string> notes(const Finding& finding, const Hang& detail);

// "is asleep", "waits in cudaStreamSynchronize"
std::string describe_wait(const ThreadWait& thread);

}  // namespace coldtrace
