#pragma once

#include "collector/analysis/model/collectives.h"
#include "collector/analysis/model/open_unit.h"

namespace coldtrace {

// A process that a finding names beside its own.
struct Peer {
  uint32_t pid = 0;
  std::optional<uint32_t> rank;
  std::string host;
  ProcessId id = 0;
};

struct Hang {
  struct Victim {
    Peer process;
    ThreadWait wait;  // of its own thread, at the start of its chain
    std::optional<CollectiveCall> collective;
    uint64_t sequence = 0;  // 0 if it is not known
    Nanos waited = 0;
  };
  // What one or more ranks called, where all should have called the same.
  struct Side {
    std::vector<Peer> ranks;
    CollectiveCall call;
    uint64_t sequence = 0;
    bool has_size = false;
  };
  enum class Mismatch : uint8_t { None, Differs, Skipped, Exited, Cycle };
  // Why the rank that the others wait for is not there.
  enum class Absence : uint8_t { None, Unseen, Ended, Stopped, Unexplained };

  OpenUnit unit;
  std::vector<Victim> victims;
  size_t own_victims = 0;   // The first so many are threads of the culprit's own process.
  std::vector<Peer> alike;  // other ranks that hang in the same way
  Mismatch mismatch = Mismatch::None;
  std::vector<Side> sides;  // the culprit's first
  bool is_culprit_sure = true;
  bool went_on = false;  // after a mismatch
  Absence absence = Absence::None;
  std::set<uint32_t> unseen_ranks;  // whose traces are missing, or end too early
};

}  // namespace coldtrace
