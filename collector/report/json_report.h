#pragma once

#include <string>

#include "collector/analysis/comparison.h"

namespace coldtrace {

// One object; docs/json.md lists its fields.
std::string json_report(const Report& report);
std::string json_comparison(const Report& before, const Report& after, const Comparison& comparison);

}  // namespace coldtrace
