#include "collector/analysis/ledger.h"

#include <algorithm>
#include <numeric>

namespace coldtrace {

void Ledger::book(Cause cause, Nanos time, bool measured) {
  if (time <= 0) return;
  const auto index = static_cast<size_t>(cause);
  time_[index] = std::min(time_[index] + time, kLatestTime);
  if (measured) measured_[index] = std::min(measured_[index] + time, kLatestTime);
}

void Ledger::add(const Ledger& other) {
  for (size_t index = 0; index < kCauses; ++index) {
    book(static_cast<Cause>(index), other.measured_[index], true);
    book(static_cast<Cause>(index), other.time_[index] - other.measured_[index], false);
  }
}

Nanos Ledger::total() const { return std::accumulate(time_.begin(), time_.end(), Nanos{0}); }

std::vector<CauseShare> Ledger::shares() const {
  std::vector<CauseShare> shares;
  for (size_t index = 0; index < kCauses; ++index) {
    if (time_[index] > 0)
      shares.push_back({static_cast<Cause>(index), time_[index], 2 * measured_[index] >= time_[index]});
  }
  std::ranges::stable_sort(shares, std::greater(), &CauseShare::time);
  return shares;
}

}  // namespace coldtrace
