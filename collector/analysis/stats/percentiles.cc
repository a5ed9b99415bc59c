#include "collector/analysis/stats/percentiles.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace coldtrace {
namespace {

constexpr int kMantissaBits = 7;

}  // namespace

void Percentiles::add(Nanos time) {
  time = std::max<Nanos>(time, 0);
  const int shift =
      std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(time))) - kMantissaBits - 1, 0);
  const auto bucket = static_cast<size_t>((Nanos{shift} << kMantissaBits) + (time >> shift));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  total_ += static_cast<double>(time);
  least_ = std::min(least_, time);
  worst_ = std::max(worst_, time);
}

Nanos Percentiles::middle_of(Nanos bucket) const {
  const Nanos shift = std::max<Nanos>((bucket >> kMantissaBits) - 1, 0);
  const Nanos lowest = (bucket - (shift << kMantissaBits)) << shift;
  return std::min(std::max(lowest + (Nanos{1} << shift) / 2, least_), worst_);
}

void Percentiles::fill_evenly(std::span<Nanos> times) const {
  uint64_t seen = 0;
  size_t filled = 0;
  for (Nanos bucket = 0; bucket < std::ssize(buckets_); ++bucket) {
    seen += buckets_[bucket];
    for (; filled < times.size() && 2 * seen * times.size() > (2 * filled + 1) * count_; ++filled)
      times[filled] = middle_of(bucket);
  }
}

Nanos Percentiles::at(double fraction) const {
  const auto rank = static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  uint64_t seen = 0;
  for (Nanos bucket = 0; bucket < std::ssize(buckets_); ++bucket) {
    seen += buckets_[bucket];
    if (seen >= rank) return middle_of(bucket);
  }
  return worst_;
}

}  // namespace coldtrace
