#pragma once

#include <unordered_map>

#include "collector/analysis/model/operation.h"

namespace coldtrace {

// Names a lane's operations, so that the search for steps can tell which are alike.
class OperationNames {
 public:
  explicit OperationNames(const Definitions& definitions) : definitions_(definitions) {}

  // Sets its name and anchor, and the flags that follow from the kind of call.
  void name(const Call& call, Key graph, Operation& operation);

 private:
  CopyDirection direction_of(const Call& copy);

  const Definitions& definitions_;
  std::unordered_map<NameId, CopyDirection> directions_;
  Key last_kernel_ = 0;
  std::array<Key, 2> kernel_anchors_{};  // of the last two kernels, in order
  Key last_own_ = 0;
  Key last_anchor_ = 0;
  uint64_t since_kernel_ = 0;
};

}  // namespace coldtrace
