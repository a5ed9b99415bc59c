#pragma once

#include "collector/analysis/own_queue.h"

namespace coldtrace {

// Holds one thread's odd parts against all the evidence.
class Investigator {
 public:
  Investigator(ProcessContext& process, const OwnQueue& queue) : process_(process), queue_(queue) {}

  // How long a call waited for the tracer's work on some other thread.
  Nanos wait_for_tracer(const Link& link) const;
  // Before a part is held against its baseline: corrects what it cost, and notes what kind of gap it is.
  void weigh(const Link& link, Part& part) const;
  // For a part that is kept.
  void blame(const Link& link, Part& part, Nanos idle_before);

  // Takes in how long a launch's work ran, and returns how much longer than usual. If that is a stall
  // of its own, it goes to `stall`.
  Nanos time_work(const Link& link, const Load& load, Nanos idle_before, std::optional<Part>& stall);

 private:
  Interval run_up_to(const Call& call) const;
  Nanos queue_full_time(const Link& link) const;
  std::optional<Cause> known_reason_to_run_long(const Call& call) const;

  ProcessContext& process_;
  const OwnQueue& queue_;
  std::unordered_map<const Baseline*, Nanos> usual_sleep_;  // in each kind of gap
};

}  // namespace coldtrace
