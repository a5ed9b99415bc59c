#include "collector/analysis/model/time_by_cause.h"

#include <algorithm>

namespace coldtrace {

void TimeByCause::add(Cause cause, Nanos time, bool measured) {
  if (time <= 0) return;
  const auto index = static_cast<size_t>(cause);
  const Nanos added = std::min(time, kLatestTime - time_[index]);
  time_[index] += added;
  total_ += added;
  if (measured) measured_[index] = std::min(measured_[index] + time, kLatestTime);
}

void TimeByCause::add(const TimeByCause& other) {
  for (size_t index = 0; index < kCauses; ++index) {
    add(static_cast<Cause>(index), other.measured_[index], true);
    add(static_cast<Cause>(index), other.time_[index] - other.measured_[index], false);
  }
}

void TimeByCause::remove(Cause cause) {
  const auto index = static_cast<size_t>(cause);
  total_ -= time_[index];
  time_[index] = measured_[index] = 0;
}

std::vector<CauseShare> TimeByCause::shares() const {
  std::vector<CauseShare> shares;
  for (size_t index = 0; index < kCauses; ++index) {
    if (time_[index] > 0)
      shares.push_back({static_cast<Cause>(index), time_[index], 2 * measured_[index] >= time_[index]});
  }
  std::ranges::stable_sort(shares, std::greater(), &CauseShare::time);
  return shares;
}

}  // namespace coldtrace
