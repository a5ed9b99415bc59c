#pragma once

#include <algorithm>
#include <optional>

#include "collector/events/events.h"

namespace coldtrace {

struct BaselineStats {
  Nanos median = 0;
  Nanos upper_quartile = 0;
};

// The first and the latest few times of something.
class RecentTimes {
 public:
  void add(Nanos time) {
    window_[count_++ % window_.size()] = static_cast<float>(time);
    if (count_ == window_.size()) early_ = current();
  }
  uint64_t count() const { return count_; }
  // Empty until there are enough samples to trust.
  std::optional<BaselineStats> baseline() const {
    return 2 * count_ >= window_.size() ? std::optional(current()) : std::nullopt;
  }
  // Over the first samples, however few.
  BaselineStats early() const { return count_ >= window_.size() ? early_ : current(); }

 private:
  BaselineStats current() const {
    const size_t size = std::min<uint64_t>(count_, window_.size());
    if (size == 0) return {};
    auto sorted = window_;
    std::sort(sorted.begin(), sorted.begin() + static_cast<ptrdiff_t>(size));
    return {static_cast<Nanos>(sorted[(size - 1) / 2]), static_cast<Nanos>(sorted[(size - 1) * 3 / 4])};
  }

  std::array<float, 32> window_{};
  uint64_t count_ = 0;
  BaselineStats early_;
};

}  // namespace coldtrace
