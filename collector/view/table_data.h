#pragma once

#include "collector/report/json_tree.h"
#include "collector/view/time_table.h"

namespace coldtrace {

// Those that a page has room for, the largest total first.
std::vector<std::pair<const std::string*, const TimeTable::Row*>> costliest_rows(const TimeTable& table);

// `labels` has the short label of each kernel. Totals by time are needed only where slices are left out.
Json table_data(const TimeTable& table, const std::map<std::string, std::string>& labels, bool with_bins);

}  // namespace coldtrace
