// What the verbs that read traces share.
#pragma once

#include "collector/analysis/findings.h"

namespace coldtrace {

// A folder stands for the traces in it. `warmup_until` is a time, an NVTX name, or empty.
Report analyse(const std::vector<std::string>& paths, const std::string& warmup_until,
               std::optional<Nanos> deadline = std::nullopt);

// The value of an option such as "5ms"; empty if it was not given. Throws if it is no time.
std::optional<Nanos> time_option(const std::string& name, const std::string& text);

void print(std::string_view text);

}  // namespace coldtrace
