// A call or a gap that was long enough to deserve a second look, and how it is judged.
#pragma once

#include <memory>

#include "collector/analysis/baseline.h"
#include "collector/analysis/blame.h"

namespace coldtrace {

// Anything shorter is noise on every machine.
inline constexpr Nanos kShortestPart = 50 * kMicrosecond;
inline constexpr Nanos kSmallestSpike = 200 * kMicrosecond;

struct Place {
  NameId api = 0;  // of the call, or of the call after the gap
  NameId kernel = 0;
  StackId stack = 0;
  bool is_gap = false;
  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
};

inline Place place_of(const Call& call, bool is_gap = false) {
  return {call.api, call.kind == CallKind::Launch ? call.subject : 0, call.stack, is_gap};
}

void locate(Finding& finding, const Place& place, const Definitions& definitions);

// How a thread spent a gap. `Held` is by a child, a lock, the disk, a data loader, or a write that could
// not go on.
enum class Spent : uint8_t { Unknown, Working, Held, Asleep };

// The gaps of one thread in which the GPU had nothing to do.
struct Pauses {
  Octaves lengths;
  Interval lifetime;  // of the thread, from its first call that was not cold
};

struct Part {
  Interval interval;
  Place place;
  Nanos time = 0;     // what is held against the baseline
  Nanos exposed = 0;  // how long the GPU had nothing to do, which caps the cost
  Nanos tracer = 0;   // our own share, which is in neither of those
  bool tracer_measured = false;
  const Baseline* baseline = nullptr;
  std::optional<Norm> norm;              // as it stood then, if it had settled
  const uint64_t* calls_made = nullptr;  // for a call that a step can do without: how often it is made
  const uint64_t* seen_alike = nullptr;  // and how often with the same sizes, before the same launch
  bool cold = false;                     // a gap that is booked to a first call
  bool between_steps = false;            // a gap that may be idleness
  bool without_device_times = false;     // so `exposed` is all of it
  bool may_be_device = false;            // and the thread may have been waiting for its own work
  const Baseline* same_work = nullptr;   // waits for the very same work, when few had been seen
  bool behind_deep_queue = false;        // likewise, so the host may have had time to spare
  Spent spent = Spent::Unknown;
  Nanos woken_late = 0;     // a gap's wait for a CPU, which is never idleness
  Interval on_device;       // for a launch whose kernel ran long: when
  Nanos device_excess = 0;  // and by how much
  std::shared_ptr<const Blame> blame;
};

// Its time beyond what is usual, as far as that starved the GPU; 0 if it is usual or there is no telling.
Nanos excess_of(const Part& part);

// True for a long gap between two calls that follow each other in few of the steps.
bool is_rare_gap(const Part& part, uint64_t steps);

// A `Routine` pause takes most of the time, as idleness does, but is rare and always alike.
enum class Pause { Idleness, Routine, Doubtful, Stall };

// True for a gap that may be idleness, which `judge_pause` then decides.
bool is_pause(const Part& part);
Pause judge_pause(const Part& part, const Pauses& pauses);

}  // namespace coldtrace
