#pragma once

#include "collector/analysis/model/place.h"
#include "collector/analysis/stats/key.h"

namespace coldtrace {

// What a thread that was off its CPU in a gap waited for. The idle rules go by this.
enum class Pause : uint8_t {
  None,       // It ran.
  Unknown,    // The trace lacks the evidence.
  Outside,    // a socket, a terminal, a poll, or threads that were idle themselves
  Input,      // the program's own busy producers
  Sleep,      // a timer
  Held,       // a lock, a child, the disk, a write or other ranks
  NewThread,  // The work went on in a thread that did not exist before, as for a new request.
};

// A gap's stack samples, and those among them that show a wait for other ranks.
struct PeerSamples {
  struct Count {
    uint32_t all = 0;
    uint32_t for_peers = 0;
  };

  Count blocked;
  Count running;  // only the native ones, since MPI has no Python frames
};

// A call, a gap or a piece of device work that was long enough to be given causes. Only the time that held up
// the loop counts: for the host, that in which the GPU had none of the loop's work.
struct Segment {
  struct Share : CauseShare {
    Nanos excess = 0;        // the part beyond the usual cost
    Nanos above_median = 0;  // which counts as excess only if the whole step was slow
  };

  Interval interval;
  Key position = 0;  // equal for the same call or gap in other steps
  Place place;
  ThreadId thread = 0;
  CallKind kind = CallKind::Other;  // of the call
  uint64_t bytes = 0;
  std::vector<Share> shares;  // in the order of the rules
  Evidence evidence;
  PeerSamples peers;
  Pause pause = Pause::None;
  Nanos outside = 0;           // of its time blocked, what samples show to be a wait for the outside world
  Nanos waited = 0;            // for earlier work, in a call that is no wait
  Nanos idle = 0;              // which is in none of the shares
  Nanos beside_sampled = 0;    // its time beside GPU work that only samples show
  bool is_drained = false;     // a gap with no work outstanding
  bool is_handover = false;    // a gap between the calls of two threads
  bool leads_step = false;     // a gap before a step's first submission
  bool is_named = false;       // It lies inside a range that names a step.
  bool is_usual_work = false;  // Most steps spend as long there, and mostly at work, be it on another thread.
  bool starts_thread = false;  // a gap from a thread's start to its first call
  bool is_blocking_copy = false;
  bool frees_memory = false;
  bool on_device = false;
  bool new_arguments = false;  // The work is like earlier work, but for its arguments.
  bool may_be_device =
      false;  // The device's state is unknown, and it may have been a wait for ordinary work.

  Nanos time() const { return sum(&Share::time); }
  Nanos excess() const { return sum(&Share::excess); }
  Nanos above_median() const { return sum(&Share::above_median); }
  Nanos time_of(Cause cause) const {
    Nanos total = 0;
    for (const Share& share : shares) total += share.cause == cause ? share.time : 0;
    return total;
  }
  Nanos interrupted() const {
    Nanos total = 0;
    for (const Share& share : shares) total += is_stall_by_nature(share.cause) ? share.time : 0;
    return total;
  }
  Category category_of(Cause cause) const {
    const Category category = traits_of(cause).category;
    if (pause == Pause::Input && category == Category::Blocked) return Category::Input;
    return kind == CallKind::Copy && cause == Cause::SlowCall ? Category::Copy : category;
  }
  // What may be idle time.
  Nanos asleep() const {
    return pause == Pause::None ? 0 : time_of(Cause::HostBlocked) + time_of(Cause::Unknown);
  }

 private:
  Nanos sum(auto field) const {
    Nanos total = 0;
    for (const Share& share : shares) total += share.*field;
    return total;
  }
};

}  // namespace coldtrace
