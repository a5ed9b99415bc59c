// Which findings a reader sees first.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

bool is_noise(const Finding& finding);
// Every loop has a bottleneck. One that leaves little to gain gets a line.
bool is_minor_bottleneck(const Finding& finding);
// Every program pays for its start. That is worth a finding if the run is short, or a fix would remove much
// of it.
bool is_ordinary_startup(const Finding& finding, const Report& report);

// Errors, then troubles after warm-up, then the rest; each by time lost. Unless `all`, about one screen.
std::vector<const Finding*> findings_to_show(const Report& report, bool all);

}  // namespace coldtrace
