// A job as a whole: its ranks, clocks and collectives, and the rank that is late in every step.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Empty for mere copies of one program.
std::vector<std::string> job_lines(const Job& job, const Report& report);

std::string late_rank_title(const Bottleneck& detail, const Bottleneck::Late& late);
std::string late_rank_evidence(const Bottleneck::Late& late);
std::vector<std::string> late_rank_notes(const Bottleneck::Late& late);

}  // namespace coldtrace
