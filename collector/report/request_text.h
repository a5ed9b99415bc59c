// The parts of the text report that are about ranges: requests, and the flags that would name units.
#pragma once

#include "collector/analysis/model/report.h"
#include "collector/report/page.h"

namespace coldtrace {

std::string request_line(const RequestSummary& requests, const std::string& name);
// `shown` are the findings that the page has numbered, in order.
void write_slowest_requests(const Report& report, const std::vector<const Finding*>& shown, bool all,
                            Page& page);

// The findings of that process that cost the request a good part of its time.
std::vector<const Finding*> findings_in(const RequestSummary::Request& request, const ProcessSummary& process,
                                        const Report& report);

// Empty unless some ranges look like steps or requests, and the user has not named those.
std::string hint_on_ranges(const Report& report);
// Empty unless a name that the user gave matches no range.
std::string why_no_range_matches(const Report& report);

}  // namespace coldtrace
