#pragma once

#include "collector/analysis/stall.h"

namespace coldtrace {

// Many copies from the GPU with no other work among them, as for a checkpoint.
struct ReadBack {
  Stall stall;  // all of it, with the host's work on either side
  uint64_t copies = 0;
  uint64_t bytes = 0;
  uint64_t size_changes = 0;  // from one copy to the next
  bool is_last = false;       // no work followed, so it held nothing up
};

struct ReadBacks {
  std::deque<std::shared_ptr<ReadBack>> latest;
  uint64_t count = 0;
};

}  // namespace coldtrace
