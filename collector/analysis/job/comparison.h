// What differs between two runs.
#pragma once

#include "collector/analysis/job/verdict.h"

namespace coldtrace {

enum class Change { Gone, Moved, New, Changed, Same };

// It points into the two reports, which must outlive it.
struct Comparison {
  struct Findings {
    Change change;
    const Finding* before;  // null if it is new
    const Finding* after;   // null if no finding is left of it
  };
  struct Processes {
    const ProcessSummary* before;  // either may be null
    const ProcessSummary* after;
  };
  struct Difference {
    std::string what;
    std::string before;  // empty if unset
    std::string after;
  };

  std::vector<Findings> findings;  // in the order of Change, the largest first
  std::vector<Processes> processes;
  std::vector<Difference> environment;
  Verdict verdict;
};

Comparison compare(const Report& before, const Report& after);

}  // namespace coldtrace
