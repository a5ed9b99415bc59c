#pragma once

#include <span>

#include "collector/analysis/model/operation.h"
#include "collector/analysis/model/scenario.h"

namespace coldtrace {

// Recomputes the critical path of a loop's steps, with one cost left out at a time. The host's clock advances
// by each operation's host time, the GPU runs the work in order, and a wait brings the two together.
class Replay {
 public:
  // How long the next step takes in each scenario. A gap inside a step may be a framework's dispatch, which a
  // graph removes, if it is shorter than `longest_dispatch`.
  ScenarioTimes next_step(std::span<const Operation> operations, Nanos longest_dispatch);

 private:
  struct Clocks {
    Nanos host = 0;
    Nanos device = 0;
  };

  std::array<Clocks, kScenarios> clocks_{};
  Nanos recorded_end_ = 0;  // of the device's latest work, in the trace
};

}  // namespace coldtrace
