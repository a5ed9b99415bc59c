#pragma once

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// The unit's time by category. It sums to unit.time(), of which what `init` covers is initialisation.
Budget budget_of(const Unit& unit, const IntervalSet& init);

}  // namespace coldtrace
