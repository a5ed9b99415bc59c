#pragma once

#include <numeric>

#include "collector/analysis/model/operation.h"
#include "collector/analysis/model/report.h"
#include "collector/analysis/model/scenario.h"

namespace coldtrace {

// A step, or a stretch of work that belongs to no loop.
struct Unit {
  Interval interval;         // from the end of the one before
  Nanos previous_start = 0;  // of the one before
  size_t lane = 0;
  uint64_t index = 0;
  Place place;  // of its first kernel, or of a later one that has a stack
  std::vector<Segment> segments;
  SubmittedWork work;
  Budget device_busy{};
  SampledRun sampled;         // the GPU's busy time, with kSampled
  Nanos only_waited_for = 0;  // the part of that which no sample or copy explains
  Nanos computing = 0;
  Nanos host = 0;  // as in Operation, less idle time
  Nanos tracer = 0;
  Nanos dispatching = 0;  // in brief gaps and calls, whether or not the GPU had work
  Nanos overhead = 0;     // the tracer's part of that
  Nanos starved = 0;      // in which the GPU waited for work that had only just been submitted
  Nanos working = 0;      // as in HostTime

  ScenarioTimes replayed{};  // with its idle time
  Nanos idle = 0;
  Nanos displaced = 0;  // time that it took over from the quick steps beside it
  uint64_t launches = 0;
  uint16_t flags = 0;  // of all its operations
  bool has_new_shapes = false;
  uint64_t uploaded = 0;  // bytes
  ReadBack read_back;
  Place read_back_place;

  // Its first submission, which pays for any pause before it.
  Key first_name = 0;
  Place first_place;
  Interval first_call;
  Nanos first_delay = 0;
  Nanos pause = 0;

  // Of its next operation, all but the segments.
  void take_in(const Operation& operation);
  bool has(Operation::Flag flag) const { return (flags & flag) != 0; }
  Nanos gpu_busy() const {
    return has(Operation::kSampled) ? sampled.time : std::reduce(device_busy.begin(), device_busy.end());
  }
  Nanos time() const { return std::max<Nanos>(interval.length() - idle, 0); }
};

}  // namespace coldtrace
