#include "collector/analysis/baseline.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace coldtrace {
namespace {

constexpr int kFirstOctaveBits = 14;  // all below 16 µs share one octave
constexpr int kMantissaBits = 7;

int bits_of(Nanos time) {
  return static_cast<int>(std::bit_width(static_cast<uint64_t>(std::max<Nanos>(time, 0))));
}

}  // namespace

int Octaves::octave_of(Nanos time) { return std::clamp(bits_of(time) - kFirstOctaveBits, 0, kOctaves - 1); }

void Octaves::add(Nanos time) {
  uint32_t& count = counts_[octave_of(time)];
  if (count < UINT32_MAX) ++count;
  times_[octave_of(time)] += static_cast<double>(time);
  ++count_;
}

double Octaves::share_near_or_above(Nanos time) const {
  double above = 0;
  for (int octave = std::max(octave_of(time) - 2, 1); octave < kOctaves; ++octave) above += counts_[octave];
  return above / static_cast<double>(std::max<uint64_t>(count_, 1));
}

double Octaves::time_near(Nanos time) const {
  double sum = 0;
  const int centre = octave_of(time);
  for (int octave = std::max(centre - 2, 0); octave < kOctaves; ++octave) {
    if (octave > centre + 2 && counts_[octave] == 0) break;
    sum += times_[octave];
  }
  return sum;
}

double Octaves::time_not_far_below(Nanos time) const {
  return std::accumulate(times_.begin() + std::max(octave_of(time) - 4, 0), times_.end(), 0.0);
}

double Octaves::time_far_above(Nanos time) const {
  return std::accumulate(times_.begin() + std::min(octave_of(time) + 2, kOctaves), times_.end(), 0.0);
}

uint64_t Octaves::count_near(Nanos time) const {
  const int centre = octave_of(time);
  return std::accumulate(counts_.begin() + std::max(centre - 2, 0),
                         counts_.begin() + std::min(centre + 3, kOctaves), uint64_t{0});
}

bool Octaves::is_scattered() const {
  constexpr uint64_t kFewest = 16;
  uint64_t densest = 0;
  for (int octave = 0; octave + 2 < kOctaves; ++octave) {
    densest = std::max(densest, uint64_t{counts_[octave]} + counts_[octave + 1] + counts_[octave + 2]);
  }
  return count_ >= kFewest && 5 * densest < 4 * count_;
}

bool Octaves::are_long_ones_scattered() const {
  constexpr uint64_t kFewest = 6;
  uint64_t count = 0;
  uint64_t densest = 0;
  for (int octave = octave_of(kMillisecond) + 1; octave + 1 < kOctaves; ++octave) {
    count += counts_[octave];
    densest = std::max(densest, uint64_t{counts_[octave]} + counts_[octave + 1]);
  }
  return count >= kFewest && 5 * densest < 4 * count;
}

void Baseline::add(Nanos time) {
  window_[count() % kWindow] = static_cast<float>(time);
  octaves_.add(time);
  if (count() == kWindow) early_ = current();
}

Norm Baseline::current() const {
  const size_t size = std::min<uint64_t>(count(), kWindow);
  if (size == 0) return {};
  std::array<float, kWindow> sorted = window_;
  std::sort(sorted.begin(), sorted.begin() + static_cast<ptrdiff_t>(size));
  return {static_cast<Nanos>(sorted[(size - 1) / 2]), static_cast<Nanos>(sorted[(size - 1) * 3 / 4])};
}

std::optional<Norm> Baseline::settled() const {
  return count() >= kSettled ? std::optional(current()) : std::nullopt;
}

Norm Baseline::early() const { return count() >= kWindow ? early_ : current(); }

Baseline* Baselines::find_or_add(Key key) {
  constexpr size_t kMostKeys = 100'000;
  if (const auto found = baselines_.find(key); found != baselines_.end()) return &found->second;
  return baselines_.size() < kMostKeys ? &baselines_[key] : nullptr;
}

void Percentiles::add(Nanos time) {
  time = std::max<Nanos>(time, 0);
  const int shift = std::max(bits_of(time) - kMantissaBits - 1, 0);
  const auto bucket = static_cast<size_t>((Nanos{shift} << kMantissaBits) + (time >> shift));
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  total_ += static_cast<double>(time);
  worst_ = std::max(worst_, time);
}

Nanos Percentiles::at(double fraction) const {
  const auto rank = static_cast<uint64_t>(std::ceil(fraction * static_cast<double>(count_)));
  uint64_t seen = 0;
  for (Nanos bucket = 0; bucket < std::ssize(buckets_); ++bucket) {
    seen += buckets_[bucket];
    if (seen < rank) continue;
    const Nanos shift = std::max<Nanos>((bucket >> kMantissaBits) - 1, 0);
    const Nanos lowest = (bucket - (shift << kMantissaBits)) << shift;
    return std::min(lowest + (Nanos{1} << shift) / 2, worst_);
  }
  return worst_;
}

}  // namespace coldtrace
