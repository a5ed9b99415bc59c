#pragma once

#include <string>
#include <vector>

#include "collector/events/events.h"

namespace coldtrace {

// Where a process has CUDA's managed memory. Reading its map holds up its own calls to mmap, so that is
// done seldom, and only once it is known to have any.
class MemoryMap {
 public:
  explicit MemoryMap(std::string path) : path_(std::move(path)) {}

  void note_managed_allocation() { stale_ = true; }
  bool is_managed(uint64_t address);

 private:
  std::string path_;
  bool stale_ = false;
  Nanos read_at_ = 0;
  std::vector<std::pair<uint64_t, uint64_t>> managed_;
};

// How long this machine takes to give a process a fresh page, and to take it back.
Nanos measure_fault_cost();

}  // namespace coldtrace
