#pragma once

#include <functional>
#include <set>

#include "collector/analysis/attribution/init/autotune_start.h"
#include "collector/analysis/attribution/init/cost_breakdown.h"

namespace coldtrace {

// One statement of the program's can be cold many times over: a library loads, computes, allocates
// and loads again, or an autotuner tries kernel after kernel. This joins such costs of one thread,
// with the time between them, into one.
class InitPhases {
 public:
  InitPhases(const Definitions& definitions, const IntervalSet& device_busy, const IntervalSet& cold_calls,
             std::function<void(CostBreakdown)> emit)
      : definitions_(definitions),
        device_busy_(device_busy),
        cold_calls_(cold_calls),
        emit_(std::move(emit)) {}

  // Give it each context's gap, then the costs that are ready, then the context's call.
  // `submissions` counts those of every thread, up to and with that call.
  void pass_gap(const CallContext& context, Nanos usual, uint64_t submissions);
  void add(CostBreakdown cost);
  void pass_call(const CallContext& context);
  void close();

  // A copy that emits elsewhere.
  InitPhases diverted(std::function<void(CostBreakdown)> emit) const;

  // The stretch in which an autotuner ran kernels so far, if one is at work.
  std::optional<Interval> tuning() const;

  // When a library last timed kernels here, if this thread has none of the program's own code; or 0.
  Nanos worked_for_tuner_until() const { return worked_for_tuner_until_; }

 private:
  // What has happened since the open phase's end.
  struct Since {
    uint32_t waits = 0;
    uint32_t submissions = 0;
    uint64_t others_submissions = 0;
    uint32_t repeats = 0;    // timings of a trial that had run before
    bool elsewhere = false;  // the thread was seen in another statement
    bool slept = false;
    IntervalSet tracer;
    IntervalSet ordinary_work;  // waits for the device before any trial
  };

  bool joins(const CostBreakdown& cost) const;
  void extend_to(Nanos time);
  void note_timing(const CallContext& context);

  const Definitions& definitions_;
  const IntervalSet& device_busy_;
  const IntervalSet& cold_calls_;  // on any thread
  std::function<void(CostBreakdown)> emit_;
  std::optional<CostBreakdown> open_;
  const Site* place_ = nullptr;  // of its latest part that has one
  std::set<NameId> launched_;    // for the first time, as is each compilation of one kernel
  bool has_recompiled_ = false;
  bool starts_driver_ = false;
  Since since_;

  Nanos last_end_ = 0;  // of the phase before

  bool library_tunes_ = false;  // only its timing of kernels shows it, and not its stack
  bool in_worker_ = false;
  Nanos worked_for_tuner_until_ = 0;
  uint64_t submissions_ = 0;
  AutotuneStart autotune_start_;
  Key trial_ = 0;  // a digest of the launches since the last timing
  std::set<Key> trials_;
};

}  // namespace coldtrace
