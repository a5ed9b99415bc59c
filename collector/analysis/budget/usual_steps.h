#pragma once

#include <span>

#include "collector/analysis/model/unit.h"

namespace coldtrace {

// The totals of a loop's warm steps that had no stall to speak of, with the places at which their time went.
struct UsualSteps {
  using Places = std::map<StackId, Nanos>;

  uint64_t count = 0;
  uint64_t sampled = 0;  // of those
  Interval span{kLatestTime, 0};
  Budget budget{};
  ScenarioTimes replayed{};  // without idle time
  uint64_t launches = 0;
  Nanos gpu_busy = 0;
  Nanos working = 0;
  Nanos for_peers = 0;  // on the host

  uint16_t flags = 0;  // of the latest

  Places host_work;  // as far as it was sampled, as are the next
  Places own_work;   // the part of that which cannot be a framework's dispatch

  Places input;
  Nanos own_work_time = 0;  // sampled or not
  Place after_longest_gap;
  Nanos longest_gap = 0;
  uint16_t workers = 0;
  Nanos workers_watched = 0;
  Nanos workers_busy = 0;

  void add(const Unit& step, const Budget& own);
  void describe(StepSummary& summary, const Definitions& definitions) const;
  Nanos time() const;
  Nanos time_in(Category category) const { return budget[static_cast<size_t>(category)]; }

 private:
  void add_gap(const Segment& gap);
};

// The waits for the GPU in all of a loop's steps that hold no initialisation.
struct StepWaits {
  uint64_t steps = 0;
  uint64_t count = 0;
  uint64_t fetches = 0;  // of those, the ones for a small copy to the host
  NameId api = 0;
  UsualSteps::Places places;  // how many samples each has

  void add(std::span<const Operation> operations);
};

}  // namespace coldtrace
