// Follows one thread's wait to its end.
#pragma once

#include "collector/analysis/progress/thread_states.h"

namespace coldtrace {

struct WaitChain {
  OpenUnit::State state = OpenUnit::State::Progress;
  Nanos progress_at = 0;  // the latest of any thread that it may be waiting for
  std::vector<ThreadWait> threads;
};

struct ChainContext {
  const ThreadStates& states;
  const ProgressRecord& record;
  const Definitions& definitions;
  bool is_inside_unit = false;  // Only a pause between two units can be idle.
  bool is_often_idle = false;   // the loop
  bool has_queued_work = false;
  bool is_overtaken = false;  // a request, by later ones, so it is not waiting for its turn
};

WaitChain follow_waits(const ThreadState& from, const ChainContext& context);

}  // namespace coldtrace
