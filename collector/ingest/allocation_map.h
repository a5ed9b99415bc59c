#pragma once

#include <vector>

#include "collector/events/events.h"
#include "proto/ring.h"

namespace coldtrace {

// A copy of the agent's allocation table, which tells real pointers from words that look like them.
class AllocationMap {
 public:
  // Takes in the memory that was allocated at any time from `since` on.
  void refresh(const ring::Region& region, Nanos since);
  bool contains(uint64_t address) const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };

  std::vector<Range> ranges_;  // sorted and disjoint
  uint32_t changes_seen_ = 0;
  bool holds_freed_memory_ = false;
};

}  // namespace coldtrace
