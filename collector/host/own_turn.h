#pragma once

#include "collector/events/events.h"

namespace coldtrace {

// For the length of a scope, one of the collector's threads is at work. Where the kernel does not tell who
// preempted a traced thread, these times show whether the collector did.
class OwnTurn {
 public:
  OwnTurn();
  OwnTurn(const OwnTurn&) = delete;
  OwnTurn& operator=(const OwnTurn&) = delete;
  ~OwnTurn();

  // True if the collector had that CPU for most of `time`, between those moments.
  static bool explains(int cpu, Nanos start, Nanos end, Nanos time);

  // True for a thread of the collector's that has such turns.
  static bool has_turns(int task);

 private:
  size_t number_;
  Nanos processor_time_;
};

}  // namespace coldtrace
