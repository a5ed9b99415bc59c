#pragma once

#include <bitset>
#include <span>

#include "collector/analysis/model/time_by_cause.h"
#include "collector/analysis/model/unit.h"
#include "collector/analysis/policy.h"

namespace coldtrace {

inline bool is_spike(Nanos time, Nanos level) {
  return time > policy::kRanLong * level + policy::kMinSegment;
}

// Consecutive steps of one loop that do the same work and take about equally long.
struct Level {
  Interval interval;
  uint64_t steps = 0;
  Nanos median = 0;  // of its first steps
  Nanos worst = 0;
  Key shapes = 0;
  std::optional<Key> with_scalars;     // if most steps have the same
  std::bitset<kCauses> common_causes;  // that most of its first steps have
  Place place;
  bool is_untimed = false;
  // These are sums over its steps, in which a spike counts as a usual step.
  Nanos time = 0;
  Nanos run = 0;
  Nanos delay = 0;
  TimeByCause host;

  void add(const Unit& unit);
  void add(const Level& later);
};

// A loop's step times over a run of any length, as a bounded number of levels.
class Levels {
 public:
  void add(std::span<const Unit* const> steps);
  void forget_before(Nanos time);
  const std::vector<Level>& all() const { return levels_; }

 private:
  void make_room();

  std::vector<Level> levels_;
};

}  // namespace coldtrace
