#pragma once

#include "collector/analysis/findings.h"

namespace coldtrace {

// What the evidence says of one slow call or gap. Its excess is not known until later, and is then
// dealt to the claims in their order.
struct Blame {
  std::vector<CauseShare> claims;
  Clues clues;
  Nanos idle_before = 0;  // the pause after which its step began
};

}  // namespace coldtrace
