#include "collector/analysis/step_tally.h"

namespace coldtrace {
namespace {

constexpr uint64_t kSteadySteps = 8;

}  // namespace

void StepTally::count(const Step& step, bool cold) {
  Tally& tally = tallies_[static_cast<size_t>(step.style)];
  ++tally.count;
  // From the second step on: programs often do their last set-up after one trial step.
  if (tally.warm_streak == 1) tally.streak_start = step.interval.start;
  tally.warm_streak = cold ? 0 : tally.warm_streak + 1;
  if (tally.warm_streak == kSteadySteps)
    tally.steady_since = std::min(tally.steady_since, tally.streak_start);
}

// Styles are not added up: a helper thread's repeats are parts of the steps of the thread that
// waits, and copies alone are mostly the loading of weights.
const StepTally::Tally& StepTally::main_tally() const {
  const auto& [waits, repeats, copies] = tallies_;
  const bool mostly_repeats = repeats.times.total() > 2 * waits.times.total() || waits.count < kSteadySteps;
  const Tally& kernels = repeats.count > waits.count && mostly_repeats ? repeats : waits;
  return kernels.count < kSteadySteps && copies.count >= 4 * kSteadySteps ? copies : kernels;
}

std::optional<StepSummary> StepTally::summary() const {
  const Tally& tally = main_tally();
  if (tally.count < 2 || tally.times.worst() == 0) return std::nullopt;
  return StepSummary{tally.count, tally.times.at(0.5), tally.times.at(0.99), tally.times.at(0.999),
                     tally.times.worst()};
}

}  // namespace coldtrace
