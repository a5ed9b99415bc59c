#pragma once

#include <mutex>

#include "collector/host/system.h"

namespace coldtrace {

// Keeps the service's own memory near a limit, by naming the analyses that must start afresh.
class MemoryBudget {
 public:
  explicit MemoryBudget(uint64_t limit, const std::string& usage = "/proc/self/statm")
      : limit_(limit), usage_(usage) {}

  bool is_exceeded(Nanos now);
  // For an analysis that could start afresh, and has lately taken that many events. Only the busiest must, so
  // that one program cannot cost the others their baselines. Call `give_back` once it has.
  bool must_shrink(uint64_t events, Nanos now);
  // Returns freed memory to the system.
  void give_back(Nanos now);
  // Likewise, but only if much has been taken since the last time, as for a backlog.
  void give_back_after_peak(Nanos now);

 private:
  uint64_t resident();
  bool exceeds(Nanos now);
  void trim(Nanos now);

  std::mutex mutex_;
  uint64_t limit_;
  KernelFile usage_;
  Nanos trimmed_at_ = 0;
  uint64_t resident_after_trim_ = 0;
  // The most events that any analysis has given in this round, and in the one before.
  uint64_t most_events_ = 0;
  uint64_t most_events_before_ = 0;
  Nanos round_began_at_ = 0;
};

}  // namespace coldtrace
