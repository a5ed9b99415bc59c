#pragma once

#include "collector/analysis/causes/scene.h"

namespace coldtrace {

// Lets each cause claim its share, those with the most specific evidence first.
Blame attribute(Scene scene);

}  // namespace coldtrace
