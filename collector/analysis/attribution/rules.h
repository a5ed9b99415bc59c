#pragma once

#include "collector/analysis/attribution/attribution_input.h"

namespace coldtrace {

// Lets each rule claim its share, those with the most specific evidence first.
Segment attribute(AttributionInput input);

}  // namespace coldtrace
