#pragma once

#include "collector/analysis/job/comparison.h"

namespace coldtrace {

std::string comparison_text(const Report& before, const Report& after, const Comparison& comparison,
                            bool colour);

}  // namespace coldtrace
