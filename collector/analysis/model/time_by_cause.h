#pragma once

#include "collector/analysis/model/cause.h"

namespace coldtrace {

// Time by cause, and how much of it was measured.
class TimeByCause {
 public:
  void add(Cause cause, Nanos time, bool measured);
  void add(const TimeByCause& other);
  void remove(Cause cause);
  Nanos total() const { return total_; }
  Nanos of(Cause cause) const { return time_[static_cast<size_t>(cause)]; }
  // Largest first.
  std::vector<CauseShare> shares() const;

 private:
  std::array<Nanos, kCauses> time_{};
  std::array<Nanos, kCauses> measured_{};
  Nanos total_ = 0;
};

}  // namespace coldtrace
