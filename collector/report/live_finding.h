#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Whose process it is, as the collector's socket tells.
struct Owner {
  uint32_t user = 0;
  uint32_t pid = 0;  // in the collector's pid namespace; 0 if that does not show it
};

// A finding in a process that is still being watched.
struct LiveFinding {
  // All that is left of one from before a restart.
  struct Restored {
    std::string json;
    bool after_warmup = true;
  };

  uint64_t id = 0;
  Report report;  // of that one process, with this one finding; empty if it is restored
  Owner owner;
  Nanos noticed_at = 0;  // since 1970, as is the next
  Nanos last_seen_at = 0;
  std::string trace;  // the file that holds the window around it, if any does
  std::optional<Restored> restored;

  bool is_after_warmup() const { return restored ? restored->after_warmup : finding().after_warmup; }
  const Finding& finding() const { return report.findings.at(0); }
  const ProcessSummary& process() const { return report.processes.at(0); }
};

}  // namespace coldtrace
