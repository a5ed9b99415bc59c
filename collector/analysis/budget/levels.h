#pragma once

#include <span>

#include "collector/analysis/model/time_by_cause.h"
#include "collector/analysis/model/unit.h"

namespace coldtrace {

// Consecutive steps of one loop that do the same work and take about equally long.
struct Level {
  Interval interval;
  uint64_t steps = 0;
  Nanos median = 0;  // of its first steps
  Nanos worst = 0;
  Key shapes = 0;
  std::optional<Key> with_scalars;  // if most steps have the same
  Place place;
  bool is_untimed = false;
  // These are sums over its steps.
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
  const std::vector<Level>& all() const { return levels_; }

 private:
  void make_room();

  std::vector<Level> levels_;
};

}  // namespace coldtrace
