#pragma once

#include "collector/analysis/part.h"

namespace coldtrace {

// One step, or lone call, that took much longer than it should.
struct Stall {
  Interval interval;                 // of its worst part
  Place place;                       // likewise
  std::vector<Interval> long_parts;  // each that lost time enough for a spike
  ThreadId thread = 0;
  std::optional<uint64_t> step_index;
  Nanos step_start = 0;
  Nanos time = 0;     // of the whole step
  Nanos typical = 0;  // likewise
  Nanos excess = 0;
  Nanos tracer = 0;  // on top of the excess
  bool tracer_measured = false;
  bool extra_call = false;
  bool doubtful = false;    // it may have been idleness
  bool is_routine = false;  // and takes most of the time
  bool without_device_times = false;
  bool may_be_device = false;          // it may have been a wait for ordinary device work
  std::vector<CauseShare> causes;      // of the excess, largest first
  std::shared_ptr<const Blame> blame;  // of its worst part; may be null

  Nanos lost() const { return excess + tracer; }
  Cause cause() const {
    return tracer > excess ? Cause::Tracer : causes.empty() ? Cause::Unknown : causes[0].cause;
  }
  Clues clues() const { return blame != nullptr ? blame->clues : Clues{}; }

  // Makes the causes add up to the excess, keeping their proportions.
  void fit_causes() {
    double total = 0;
    for (const CauseShare& share : causes) total += static_cast<double>(share.time);
    if (total == 0) return;
    Nanos left = excess;
    for (CauseShare& share : causes) {
      share.time = std::min(
          left, static_cast<Nanos>(static_cast<double>(share.time) / total * static_cast<double>(excess)));
      left -= share.time;
    }
    causes[0].time += left;
  }
};

}  // namespace coldtrace
