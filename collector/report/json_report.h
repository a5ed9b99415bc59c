#pragma once

#include <string>

#include "collector/analysis/findings.h"

namespace coldtrace {

// One object; docs/json.md lists its fields.
std::string json_report(const Report& report);

}  // namespace coldtrace
