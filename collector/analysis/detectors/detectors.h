#pragma once

#include "collector/analysis/budget/account.h"
#include "collector/analysis/detectors/first_call.h"

namespace coldtrace {

// The findings that the account's steps and stalls give. Each stall goes to the first detector that explains
// it.
std::vector<Finding> run_detectors(const Account& account, const FirstCalls& first_calls,
                                   const DetectorContext& context);

// Gives the steps that missed their deadline in a shift its cause, unless they have one of their own.
void explain_misses(std::vector<DeadlineMiss>& misses, std::span<const Finding> findings);

}  // namespace coldtrace
