#pragma once

#include <array>

#include "collector/events/events.h"

namespace coldtrace {

// The ways in which a step is replayed. All but the first leave out the tracer's overhead.
enum class Scenario : uint8_t {
  Traced,
  Untraced,
  NoSleeps,
  NoHostWork,
  Graph,
  NoWaits,
  NoGpuWork,
  Tf32,
  HiddenCopies,
  NoCollectives,
  Last = NoCollectives,
};
inline constexpr size_t kScenarios = static_cast<size_t>(Scenario::Last) + 1;

struct ScenarioTimes : std::array<Nanos, kScenarios> {
  Nanos& in(Scenario scenario) { return (*this)[static_cast<size_t>(scenario)]; }
  Nanos in(Scenario scenario) const { return (*this)[static_cast<size_t>(scenario)]; }
};

}  // namespace coldtrace
