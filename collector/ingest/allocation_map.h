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
  // Of the allocation that held the address at that time.
  std::optional<uint64_t> start_of(uint64_t address, Nanos time) const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
    uint64_t freed_at;
    bool mapped;
    uint64_t start;  // of the whole, if it is one of several mapped side by side
    uint64_t reach;  // the highest end up to here
  };

  std::vector<Range> ranges_;  // by their beginning; freed ones may overlap others
  uint32_t changes_seen_ = 0;
  bool holds_freed_memory_ = false;
};

}  // namespace coldtrace
