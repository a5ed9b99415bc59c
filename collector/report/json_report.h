#pragma once

#include <string>

#include "collector/analysis/job/comparison.h"
#include "collector/report/live_finding.h"

namespace coldtrace {

// One object; docs/reference/json.md lists its fields.
std::string json_report(const Report& report);
std::string json_comparison(const Report& before, const Report& after, const Comparison& comparison);
// Its `key` field.
std::string key_of(const LiveFinding& live);
std::string json_live_findings(const std::vector<LiveFinding>& findings);

}  // namespace coldtrace
