#pragma once

#include <span>

#include "collector/analysis/first_calls.h"
#include "collector/analysis/step_judge.h"

namespace coldtrace {

// Gives each step that missed its deadline the cause of most of its lateness, and puts them in order.
void explain_misses(std::vector<DeadlineMiss>& misses, const std::vector<Stall>& stalls,
                    const FirstCalls& first_calls, std::span<const Finding> findings);

// For steps that were timed without a pause that has since turned out to be a stall.
void count_pauses_as_stalls(StepSummary& steps, const std::vector<Stall>& stalls, Nanos deadline);

}  // namespace coldtrace
