// The one place that decides what is idle time.
#pragma once

#include <span>
#include <unordered_map>

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// The rules for a pause between one loop's steps, of which the first that fits applies:
//  1. Work, and a wait for a lock, a child, the disk or the program's own busy producers, are not idle.
//  2. A wait for the outside world is idle.
//  3. A sleep after most steps is idle, within its usual range.
//  4. Any other pause is a stall, unless the trace lacks the evidence and such pauses are frequent and
//  irregular.
class IdleRules {
 public:
  // Rule 1, for a wait that is part of initialisation, as for a compiler's threads.
  static void keep_initialisation(Unit& unit, const IntervalSet& cold);
  // Few short pauses are sampled, so each takes the kind of the sampled ones that are like it. Then rule 2.
  void take_outside_waits(std::span<Unit> units);
  // Rule 3, once each segment's excess is known.
  void take_usual_sleeps(Unit& unit) const;
  // Rule 4, for steps of a loop that ran for `span`.
  static bool may_yet_be_idle(const Unit& unit);
  static void take_frequent_pauses(std::span<Unit* const> units, Nanos span);
  // Outside any loop, nothing shows a pause after finished work to be a stall.
  static void take_pauses_outside_loops(Unit& stretch);

 private:
  using Kinds = std::map<int, Pause>;  // by the logarithm of the pause's length

  Pause likely_kind(const Segment& segment, Nanos asleep) const;
  bool usually_sleeps(const Segment& segment) const;

  std::unordered_map<Key, Kinds> sampled_;  // by position
};

}  // namespace coldtrace
