#pragma once

#include <optional>
#include <set>
#include <span>

#include "collector/analysis/model/operation.h"

namespace coldtrace {

// A loop in a stretch of operations. Each of its steps ends with an operation that has this anchor.
struct Sequence {
  Key anchor = 0;
  size_t steps = 0;
  size_t length = 0;            // of a usual step, in operations
  size_t kernels = 0;           // that each step launches equally often, counted by name
  bool ends_with_wait = false;  // In most steps, one follows the anchor at once.
  bool looks_ahead = false;     // The anchor takes in the next step's start, so the last step lacks it.
  bool is_bounded = false;      // Most steps hold something that a layer would not.
};

// Finds the shortest period that tiles the launches. A model's layers repeat too, but leave many of its
// kernels out. Among equally good anchors, one in `known` wins, so that a loop stays one series.
std::optional<Sequence> find_sequence(std::span<const Operation> operations, const std::set<Key>& known);

}  // namespace coldtrace
