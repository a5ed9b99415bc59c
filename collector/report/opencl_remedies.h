#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

bool is_about_opencl(const Finding& finding, const ProcessInfo& info);
// Empty where the usual remedy holds for OpenCL too.
std::string opencl_remedy(const Finding& finding);

}  // namespace coldtrace
