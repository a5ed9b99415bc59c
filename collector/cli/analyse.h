// What the verbs that read traces share.
#pragma once

#include "collector/analysis/findings.h"

namespace coldtrace {

// A folder stands for the traces in it. `warmup_until` is a time, an NVTX name, or empty.
Report analyse(const std::vector<std::string>& paths, const std::string& warmup_until);

// "5ms", "1.5s": empty if it is no such thing.
std::optional<Nanos> parse_time(std::string_view text);

void print(std::string_view text);

}  // namespace coldtrace
