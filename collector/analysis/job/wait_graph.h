// Which of a job's processes wait for which, at the end of their traces.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

struct WaitGraph {
  struct Waiter {
    size_t process = 0;
    std::optional<CollectiveCall> collective;
    uint64_t sequence = 0;
    bool is_ahead = false;    // Some rank has yet to call that collective.
    bool is_behind = false;   // It has yet to call one that another rank waits in.
    bool is_unusual = false;  // its latest calls
  };

  std::vector<Waiter> waiters;  // for other ranks
  std::vector<size_t> awaited;  // by them, and not waiting for ranks themselves
  std::set<uint32_t> unseen;    // ranks whose traces are missing, or end before the waits are long
};

WaitGraph wait_graph_of(const Job& job, const Report& report, bool is_live);

}  // namespace coldtrace
