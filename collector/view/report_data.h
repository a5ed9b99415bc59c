// The parts of a page that need only the report. viewer/schema/page.ts describes them.
#pragma once

#include "collector/report/json_tree.h"
#include "collector/view/time_axis.h"

namespace coldtrace {

// With the budgets of the other files, these keep a page under 10 MB.
inline constexpr size_t kMaxFindingsOnPage = 150;
inline constexpr size_t kStepsOnPage = 12'000;

// Its `processes` and `exhibits` are in the order of the report's processes and findings.
Json report_data(const std::string& title, const Report& report, const std::vector<TimeAxis>& axes);

Json span_data(Interval interval, Nanos shift);

// With every text printable, and of a bounded length.
std::string page_text(Json root);

}  // namespace coldtrace
