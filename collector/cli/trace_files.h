#pragma once

#include <functional>

#include "collector/analysis/model/report.h"

namespace coldtrace {

struct ReadOutcome {
  std::vector<std::string> flaws;  // why the traces are not whole
  std::vector<SkippedFile> skipped;
};

// Reads traces of any format. A folder stands for the traces in it, and in its subfolders.
ReadOutcome read_traces(const std::vector<std::string>& paths, const std::function<void(Batch)>& consume);

// By its name or its first bytes.
bool looks_like_trace(const std::string& path);

}  // namespace coldtrace
