#pragma once

#include "collector/analysis/episode.h"
#include "collector/analysis/errands.h"
#include "collector/analysis/first_calls.h"
#include "collector/analysis/step_finder.h"

namespace coldtrace {

// Finds the cold time of one thread, and hands its bills to FirstCalls.
class ColdThread {
 public:
  ColdThread(FirstCalls& first_calls, const Definitions& definitions, const IntervalSet& device_busy,
             const Errands& errands);
  ColdThread(const ColdThread&) = delete;
  ColdThread& operator=(const ColdThread&) = delete;

  // True if the call is booked here, and so is no stall of another kind.
  bool observe(const Link& link, const DeviceOp* work);
  void finish();
  // Gives `copy` the bills that finish() would, if they ended before `time`. It stays open to more calls.
  void preview(FirstCalls& copy, Nanos time) const;
  // True if its stacks have shown a framework's code alone.
  bool is_frameworks() const { return has_stack_ && !has_own_code_; }
  // False for an autotuner's trials.
  bool is_programs_own(const Step& step) const;

 private:
  Nanos usual_gap(const Link& link);
  void observe_gap(const Link& link, Nanos usual);
  bool observe_call(const Link& link, Key origin, std::optional<size_t> holdup);
  void flush_prelude();
  void hand_over(Bill bill, FirstCalls& to) const;
  // If so, its time is booked by the thread that waits for the compiler.
  bool works_for_compiler(Nanos time) const { return !has_own_code_ && errands_.was_compiling(time); }

  FirstCalls& first_calls_;
  const Definitions& definitions_;
  const IntervalSet& device_busy_;
  const Errands& errands_;
  Episodes episodes_;
  // One call of the program's may reach us as several of the driver's. So cold driver calls wait
  // here, to join the call that follows at once if they were made on its behalf.
  std::vector<Bill> prelude_;
  Baseline pauses_;  // after a wait
  bool has_stack_ = false;
  bool has_own_code_ = false;
  bool just_waited_ = false;
  std::vector<Interval> readying_;  // booked to launches, and not yet over
};

}  // namespace coldtrace
