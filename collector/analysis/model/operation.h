#pragma once

#include "collector/analysis/model/segment.h"

namespace coldtrace {

// What some submissions asked of the device, and how it served them. The digests ignore their order.
struct SubmittedWork {
  Key shapes = 0;  // of the kernels
  Key with_scalars = 0;
  Nanos run = 0;
  Nanos delay = 0;   // from when work could have started until it did
  Nanos longer = 0;  // than the same work usually runs

  void add(const SubmittedWork& more) {
    shapes += more.shapes;
    with_scalars += more.with_scalars;
    run += more.run;
    delay += more.delay;
    longer += more.longer;
  }
};

// The host's time for one operation, whether or not the GPU had work meanwhile. Waits for the GPU are left
// out.
struct HostTime {
  Nanos dispatch = 0;  // in brief gaps and calls before its own call
  Nanos working = 0;   // in longer gaps, as is the next
  Nanos asleep = 0;
  Nanos held = 0;  // in longer calls before its own
  Nanos in_call = 0;
  Nanos tracer = 0;  // the part of all those which an untraced run does not have
};

// A run time that is estimated from a sample of launches.
struct SampledRun {
  Nanos time = 0;   // 0 if there is no estimate
  Nanos error = 0;  // on either side
};

// A submission or a wait, with the account of all the time since the one before.
struct Operation {
  enum Flag : uint16_t {
    kSubmits = 1,
    kRunsKernels = 2,
    kWaits = 4,
    // A layer has none of these: a wait, input from the host, a whole graph, or a turn of another thread.
    kBoundsStep = 8,
    kReadsBack = 16,
    kUntimed = 32,  // Its work has no device times.
    kCold = 64,
    kFailedAllocation = 128,  // since the one before
    kOpensStep = 256,  // a wait for an earlier step's work, which keeps the host from running further ahead
    kUploads = 512,
    kFp32Product = 1024,
    kGraph = 2048,
    kSampled = 4096,  // of a step: it is kUntimed, but nearly all its launches have an estimate
  };

  Interval call;
  Key name = 0;    // of its kernel or graph; 0 for any other
  Key anchor = 0;  // of it and what came just before; 0 if it says nothing about the sequence
  // Tells apart a step's like operations: a wait by the submission that follows, and a kernel by earlier
  // ones.
  Key wide_anchor = 0;
  Place place;
  SubmittedWork work;
  SampledRun sampled;
  Nanos device_end = 0;
  Nanos device_busy = 0;  // what its work adds to the GPU's busy time; without device times, its wait
  Nanos computing = 0;    // what a kernel adds to the time in which the GPU computes
  HostTime host_time;
  Nanos overhead = 0;  // the part of host_time.tracer that is estimated, since it has no record
  Nanos host = 0;      // in which the GPU had none of the loop's work
  Nanos tracer = 0;    // the part of that which was the tracer's, outside any segment
  uint64_t bytes = 0;
  uint32_t stream = 0;
  uint32_t segments = 0;  // how many of the lane's belong to it
  uint16_t flags = 0;
  Category category = Category::Gpu;  // of its work

  // The call returned only when the work before it was done.
  bool blocks() const {
    return has(kWaits) || (has(kSubmits) && !has(kRunsKernels) && device_end != 0 && device_end <= call.end);
  }
  bool may_end_step() const { return !has(kSubmits) && !has(kOpensStep); }
  bool is(Key key) const { return anchor == key || wide_anchor == key; }
  bool has(Flag flag) const { return (flags & flag) != 0; }
};

// A lane's operations and segments, in order, until they are cut into units.
struct LaneLog {
  std::vector<Operation> operations;
  std::vector<Segment> segments;
};

}  // namespace coldtrace
