#pragma once

#include <functional>
#include <set>

#include "collector/analysis/bill.h"
#include "collector/analysis/run_up.h"

namespace coldtrace {

// One statement of the program's can be cold many times over: a library loads, computes, allocates
// and loads again, or an autotuner tries kernel after kernel. This joins such bills of one thread,
// with the time between them, into one.
class Episodes {
 public:
  Episodes(const Definitions& definitions, const IntervalSet& device_busy, const IntervalSet& cold_calls,
           std::function<void(Bill)> emit)
      : definitions_(definitions),
        device_busy_(device_busy),
        cold_calls_(cold_calls),
        emit_(std::move(emit)) {}

  // Give it each link's gap, then the bills that are ready, then the link's call.
  // `submissions` counts those of every thread, up to and with that call.
  void pass_gap(const Link& link, Nanos usual, uint64_t submissions);
  void add(Bill bill);
  void pass_call(const Link& link);
  void close();

  // A copy that emits elsewhere.
  Episodes diverted(std::function<void(Bill)> emit) const;

  // The stretch in which an autotuner ran kernels so far, if one is at work.
  std::optional<Interval> tuning() const;

  // When a library last timed kernels here, if this thread has none of the program's own code; or 0.
  Nanos worked_for_tuner_until() const { return worked_for_tuner_until_; }

 private:
  // What has happened since the open episode's end.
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

  bool joins(const Bill& bill) const;
  void extend_to(Nanos time);
  void note_timing(const Link& link);

  const Definitions& definitions_;
  const IntervalSet& device_busy_;
  const IntervalSet& cold_calls_;  // on any thread
  std::function<void(Bill)> emit_;
  std::optional<Bill> open_;
  const Site* place_ = nullptr;  // of its latest part that has one
  bool starts_driver_ = false;
  Since since_;

  Nanos last_end_ = 0;  // of the episode before

  bool library_tunes_ = false;  // only its timing of kernels shows it, and not its stack
  bool in_worker_ = false;
  Nanos worked_for_tuner_until_ = 0;
  uint64_t submissions_ = 0;
  RunUp run_up_;
  Key trial_ = 0;  // a digest of the launches since the last timing
  std::set<Key> trials_;
};

}  // namespace coldtrace
