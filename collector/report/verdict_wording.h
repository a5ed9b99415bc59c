#pragma once

#include "collector/analysis/job/verdict.h"

namespace coldtrace {

std::string_view trend_name(Trend trend);
std::string_view measure_name(Verdict::Measure measure);

// `unit` is "step" or "request", here and below.
std::string verdict_line(const Verdict& verdict, const std::string& unit);
// Why the verdict is unclear; empty for any other.
std::string why_unclear(const Verdict& verdict, const std::string& unit);
// The figures, and then the categories that explain them.
std::vector<std::string> verdict_table(const Verdict& verdict, const std::string& unit);

}  // namespace coldtrace
