#pragma once

#include <map>
#include <span>

#include "collector/analysis/part.h"
#include "collector/analysis/step_finder.h"

namespace coldtrace {

// A call that kept its thread, though it is no wait.
struct Hold {
  Nanos at = 0;
  Cause cause = Cause::Unknown;
  bool measured = false;
  CallKind kind = CallKind::Other;
  Place place;
  uint64_t bytes = 0;
  Nanos time = 0;    // less any wait for earlier work, unless that left the GPU idle afterwards
  Nanos waited = 0;  // for earlier work
};

// Empty for a call that does not hold its thread by its nature. `waited` is for earlier work.
std::optional<Hold> as_hold(const Call& call, const DeviceOp* work, Nanos waited);

// The finding kind `hidden-sync`.
class HiddenSyncs {
 public:
  // Give it every warm step, with its holds.
  void add(const Step& step, Nanos time, std::span<const Hold> holds);
  std::vector<Finding> findings(bool copies_are_the_loop, const Definitions& definitions,
                                Nanos warm_since) const;

 private:
  struct Loop {
    uint64_t steps = 0;
    Nanos last_at = 0;
  };
  struct Habit {
    Hold costliest;
    std::map<Place, Nanos> places;
    std::map<NameId, Nanos> apis;
    uint64_t steps = 0;
    uint64_t first_step = 0;  // of its loop
    uint64_t last_step = 0;
    Interval interval;
    Percentiles in_step;
    double waited = 0;
    double step_time = 0;
  };

  std::array<Loop, 3> loops_;  // by style
  std::map<std::tuple<StepStyle, Cause, CallKind>, Habit> habits_;
};

}  // namespace coldtrace
