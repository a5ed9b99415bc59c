// The words for a stack sample's fields. A file may hold values that this release does not know.
#pragma once

#include <string_view>

#include "collector/events/host_samples.h"

namespace coldtrace {

// What the thread was waiting for, or "running".
inline std::string_view state_name(const host_sample::StackSample& sample) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"unknown", "timer", "child", "lock", "condition", "gil", "pipe",
                                       "socket", "terminal", "disk", "device"});
  static_assert(kNames.size() == static_cast<size_t>(WaitTarget::Last) + 1);
  if (sample.wait == static_cast<int64_t>(Wait::None)) return "running";
  return kNames[static_cast<uint64_t>(sample.target) < kNames.size() ? sample.target : 0];
}

inline std::string_view trigger_name(const host_sample::StackSample& sample) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"perf-gap", "steady", "gap", "perf-steady"});
  static_assert(kNames.size() == static_cast<size_t>(SampleTrigger::Last) + 1);
  return static_cast<uint64_t>(sample.trigger) < kNames.size() ? kNames[sample.trigger] : "unknown";
}

}  // namespace coldtrace
