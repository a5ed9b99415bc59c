#pragma once

#include "collector/analysis/findings.h"

namespace coldtrace {

// Among the processes of one program, folds the findings that they share into one, and marks what one of
// them has alone or far worse.
void fold_ranks(Report& report);

}  // namespace coldtrace
