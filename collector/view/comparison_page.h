#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// The page that compares two runs. `names` are theirs, before and after.
std::string comparison_page(const Report& before, const Report& after,
                            const std::array<std::string, 2>& names);

}  // namespace coldtrace
