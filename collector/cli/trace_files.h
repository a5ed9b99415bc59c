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

// The same on all cores. `read_one` is called once for each file, on any thread, with the file's number and
// a function that reads it. A process may be in several files.
using ReadFile = std::function<void(const std::function<void(Batch)>& consume)>;
ReadOutcome read_traces_in_parallel(const std::vector<std::string>& paths,
                                    const std::function<void(size_t file, const ReadFile& read)>& read_one);

// By its name or its first bytes.
bool looks_like_trace(const std::string& path);

}  // namespace coldtrace
