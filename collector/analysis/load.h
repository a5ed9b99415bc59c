#pragma once

#include <algorithm>

#include "collector/analysis/key.h"
#include "collector/events/events.h"

namespace coldtrace {

// What some submissions asked of the device, and how it served them. The digests ignore their order.
struct Load {
  Key shapes = 0;
  Key with_scalars = 0;
  Nanos run = 0;
  Nanos delay = 0;        // from when work could have started until it did
  Nanos preempted = 0;    // of the submitting thread
  Nanos idle_before = 0;  // the longest pause

  void add(const Load& more) {
    shapes += more.shapes;
    with_scalars += more.with_scalars;
    run = std::min(run + more.run, kLatestTime);
    delay = std::min(delay + more.delay, kLatestTime);
    preempted = std::min(preempted + more.preempted, kLatestTime);
    idle_before = std::max(idle_before, more.idle_before);
  }
};

}  // namespace coldtrace
