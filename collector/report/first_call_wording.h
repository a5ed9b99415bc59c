// The words for findings of the kind `first-call`.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

std::string_view jit_cache_name(JitCache state);

std::string title(const Finding& finding, const FirstCall& detail);
std::string first_call_evidence(const Finding& finding, const FirstCall& detail, Cause cause,
                                const ProcessInfo& info);
// What else the reader should know: who had to wait, and which kernels were new.
std::vector<std::string> first_call_notes(const FirstCall& detail);

}  // namespace coldtrace
