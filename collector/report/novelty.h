// When a finding in a growing report is news, and when it is one that has been told.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Than it was when it was told, which makes it news again.
inline bool is_much_worse(const Finding& finding, Nanos worst_told) { return finding.worst / 4 > worst_told; }

}  // namespace coldtrace
