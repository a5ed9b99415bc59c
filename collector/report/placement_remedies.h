// Fixes that name a CPU or a GPU. The wrong number would send the program to a place that is not its own.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string preemption_remedy(const Finding& finding, const NamedEvidence& evidence, const ProcessInfo& info);

// Sentences to add to a fix, each after a space; empty if the process uses every GPU that it started.
std::string unused_gpu_advice(const Finding& finding, const ProcessSummary& process);

}  // namespace coldtrace
