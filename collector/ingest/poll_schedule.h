#pragma once

#include <vector>

#include "collector/events/events.h"
#include "proto/ring.h"

namespace coldtrace {

// When a collector of many processes must poll one of them. A poll takes system calls, but asking this takes
// only a few words of the agent's memory.
//
// Polls are rare while the process runs as usual. When a thread stalls, one poll comes early in the stall and
// one at its end, so that the kernel's counters and a stack sample are of the stall alone.
class PollSchedule {
 public:
  // Call every few milliseconds while `is_active`.
  bool is_due(const ring::Region& region, Nanos now);
  bool is_active(Nanos now) const { return now < called_at_ + kSecond; }

 private:
  struct Thread {
    uint64_t call = 0;  // when its latest began
    Nanos unusual = 2 * kMillisecond;
    Nanos look_after = 0;  // into the present gap; 0 until that is unusual
    Nanos eased_at = 0;
  };

  bool stalls_or_resumes(Thread& thread, uint64_t call, Nanos gap, Nanos now);

  std::vector<Thread> threads_;
  uint64_t emitted_ = 0;  // at the last poll, as is the next
  uint64_t signs_ = 0;
  Nanos polled_at_ = 0;
  Nanos called_at_ = 0;
  Nanos stall_polls_paid_at_ = 0;
};

}  // namespace coldtrace
