#pragma once

#include "collector/analysis/model/unit.h"
#include "collector/analysis/stats/percentiles.h"

namespace coldtrace {

// The usual cost of calls that keep their thread though they are no waits, by cause and kind of call.
class RecurringCosts {
 public:
  struct Cost {
    Percentiles in_step;  // over the steps that have it
    Interval interval;
    uint64_t first_step = 0;
    uint64_t last_step = 0;
    double step_time = 0;
    double waited = 0;         // for earlier work
    uint64_t bytes = 0;        // the most
    uint64_t copied = 0;       // bytes, in all
    uint64_t round_trips = 0;  // steps that fetch as much as they upload
    bool frees_memory = false;
    bool measured = false;
    std::map<Place, Nanos> places;
  };

  void add(const Unit& unit);
  const std::map<std::pair<Cause, CallKind>, Cost>& costs() const { return costs_; }

 private:
  std::map<std::pair<Cause, CallKind>, Cost> costs_;
};

}  // namespace coldtrace
