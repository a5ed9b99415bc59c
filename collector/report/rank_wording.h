// What sets the processes of one job apart, in words.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// "ranks 0-2, 5", "pid 4121" or "all 8 ranks"; empty if the report has only one process.
std::string who_has(const Finding& finding, const Report& report);
// Empty if there is nothing to say.
std::string spread_note(const Finding& finding, const Report& report);
// A line for each process whose steps are unlike the others'.
std::vector<std::string> odd_steps(const Report& report);

// "rank 3", "ranks 0-2, 5", or for very many "40 ranks (0, 7, 9, …)"
std::string name_ranks(const std::set<uint32_t>& ranks);
// The same, or by pid where they have no ranks.
std::string name_peers(const std::vector<Peer>& peers);

}  // namespace coldtrace
