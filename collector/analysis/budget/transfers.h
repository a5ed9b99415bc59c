#pragma once

#include <span>

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// What a loop's warm steps spend on fetching single values, and on uploads that other threads make for them.
struct Transfers {
  uint64_t steps = 0;
  Nanos time = 0;
  Interval span{kLatestTime, 0};

  uint64_t fetches = 0;
  Nanos fetching = 0;  // in which the GPU stood idle, but for each step's last fetch
  NameId fetch_api = 0;
  // Quick calls have no stacks, so the kernels before and after a fetch stand for its line. By their anchors.
  std::map<Key, uint64_t> fetches_beside;
  std::map<Key, StackId> kernel_stacks;

  uint64_t uploads = 0;   // large ones
  uint64_t uploaded = 0;  // bytes
  Nanos uploading = 0;    // in copies, and in other threads' staging for them

  void add(std::span<const Operation> operations, const Unit& step);

 private:
  void add_fetches(std::span<const Operation> operations);
  void add_uploads(std::span<const Operation> operations, const Unit& step);
};

}  // namespace coldtrace
