#pragma once

#include "collector/analysis/model/report.h"
#include "collector/export/exporter.h"

namespace coldtrace {

// The report in the exporters' terms, with its texts made printable.
Outline outline_of(const Report& report, std::map<ProcessId, Definitions> definitions);

}  // namespace coldtrace
