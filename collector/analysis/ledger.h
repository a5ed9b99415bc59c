#pragma once

#include "collector/analysis/findings.h"

namespace coldtrace {

// Time by cause, and how much of it was measured.
class Ledger {
 public:
  void book(Cause cause, Nanos time, bool measured);
  void add(const Ledger& other);
  void strike(Cause cause) { time_[static_cast<size_t>(cause)] = measured_[static_cast<size_t>(cause)] = 0; }
  Nanos total() const;
  Nanos of(Cause cause) const { return time_[static_cast<size_t>(cause)]; }
  // Largest first.
  std::vector<CauseShare> shares() const;

 private:
  std::array<Nanos, kCauses> time_{};
  std::array<Nanos, kCauses> measured_{};
};

}  // namespace coldtrace
