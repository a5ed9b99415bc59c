#pragma once

#include <optional>
#include <unordered_map>

#include "collector/analysis/key.h"
#include "collector/events/events.h"

namespace coldtrace {

// What is usual for one key at some point in the run.
struct Norm {
  Nanos median = 0;
  Nanos upper_quartile = 0;
};

// Counts and total time by power of two.
class Octaves {
 public:
  void add(Nanos time);
  uint64_t count() const { return count_; }
  // The share of samples that are at least about a quarter as long as `time`.
  double share_near_or_above(Nanos time) const;
  // The sum of the samples within about a factor of four of `time`, and of the longer ones that
  // follow on without a break: the short end of a spread belongs with the rest of it.
  double time_near(Nanos time) const;
  // The sum of the samples that are at least about a sixteenth as long as `time`.
  double time_not_far_below(Nanos time) const;
  // The sum of the samples that are several times as long as `time`.
  double time_far_above(Nanos time) const;
  // How many samples lie within about a factor of four of `time`.
  uint64_t count_near(Nanos time) const;
  // True if the samples have no usual length, as with random arrivals.
  bool is_scattered() const;
  // The same for those of a millisecond or more.
  bool are_long_ones_scattered() const;

 private:
  static constexpr int kOctaves = 28;
  static int octave_of(Nanos time);

  std::array<uint32_t, kOctaves> counts_{};
  std::array<double, kOctaves> times_{};
  uint64_t count_ = 0;
};

// The recent times of one key. Quantiles of a short window follow slow drift and ignore outliers.
class Baseline {
 public:
  void add(Nanos time);
  uint64_t count() const { return octaves_.count(); }
  const Octaves& octaves() const { return octaves_; }

  // Empty until there are enough samples to trust.
  std::optional<Norm> settled() const;
  // Over the first samples, however few: for judging those that came before it settled.
  Norm early() const;

 private:
  static constexpr size_t kWindow = 32;
  static constexpr size_t kSettled = 16;
  Norm current() const;

  std::array<float, kWindow> window_{};
  Norm early_;
  Octaves octaves_;
};

class Baselines {
 public:
  // Stays valid for good. Null for a new key once there are too many.
  Baseline* find_or_add(Key key);

 private:
  std::unordered_map<Key, Baseline> baselines_;
};

// Percentiles over any number of samples, to within 0.4%.
class Percentiles {
 public:
  void add(Nanos time);
  Nanos at(double fraction) const;
  Nanos worst() const { return worst_; }
  double total() const { return total_; }

 private:
  std::vector<uint64_t> buckets_;
  uint64_t count_ = 0;
  double total_ = 0;
  Nanos worst_ = 0;
};

}  // namespace coldtrace
