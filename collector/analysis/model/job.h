#pragma once

#include <set>
#include <string>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

// Processes that work together: the ranks of a launcher or a communicator, or else copies of one program.
struct Job {
  // The means of one rank, for one call.
  struct CollectiveTime {
    std::string name;
    uint64_t bytes = 0;
    uint64_t matched = 0;
    Nanos waiting = 0;              // for the last rank
    std::optional<Nanos> transfer;  // needs device times
  };

  std::string id;                 // empty for mere copies
  std::vector<size_t> processes;  // indices into the report's, by rank
  uint32_t size = 0;              // 0 if it is not known
  std::set<uint32_t> missing;     // ranks
  size_t hosts = 1;
  Nanos clock_error = 0;                    // that is left between any two ranks, after correction
  bool has_unrelated_clocks = false;        // Some host's could not be corrected.
  std::vector<CollectiveTime> collectives;  // the costliest first
};

}  // namespace coldtrace
