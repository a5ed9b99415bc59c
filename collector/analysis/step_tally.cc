#include "collector/analysis/step_tally.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr uint64_t kSteadySteps = 8;

}  // namespace

StepTally::Tally& StepTally::tally_of(const Step& step, ThreadId thread) {
  constexpr size_t kMostThreads = 64;
  if (step.style != StepStyle::Repeats) return step.style == StepStyle::Waits ? waits_ : copies_;
  return repeats_[repeats_.size() < kMostThreads || repeats_.contains(thread) ? thread : 0];
}

void StepTally::count(const Step& step, ThreadId thread, bool cold) {
  Tally& tally = tally_of(step, thread);
  ++tally.count;
  // From the second step on: programs often do their last set-up after one trial step.
  if (tally.warm_streak == 1) tally.streak_start = step.interval.start;
  tally.warm_streak = cold ? 0 : tally.warm_streak + 1;
  if (tally.warm_streak == kSteadySteps)
    tally.steady_since = std::min(tally.steady_since, tally.streak_start);
}

void StepTally::add_time(const Step& step, ThreadId thread, Nanos time, bool is_start_up) {
  constexpr size_t kMostMisses = 100'000;
  Tally& tally = tally_of(step, thread);
  if (!is_start_up) {
    tally.times.add(time);
    tally.histogram.add(time);
    tally.series.add(step.interval, time);
  }
  if (time <= deadline_) return;
  ++tally.missed;
  tally.misses.push_back({step.interval, thread, time, step.load.idle_before});
  if (tally.misses.size() > kMostMisses) tally.misses.pop_front();
}

// Styles are not added up: a helper thread's repeats are parts of the steps of the thread that
// waits, and copies alone are mostly the loading of weights.
const StepTally::Tally& StepTally::main_tally() const {
  const auto busiest =
      std::ranges::max_element(repeats_, {}, [](const auto& entry) { return entry.second.times.total(); });
  const Tally& repeats = busiest != repeats_.end() ? busiest->second : waits_;
  const bool mostly_repeats = repeats.times.total() > 2 * waits_.times.total() || waits_.count < kSteadySteps;
  const Tally& kernels = repeats.count > waits_.count && mostly_repeats ? repeats : waits_;
  return kernels.count < kSteadySteps && copies_.count >= 4 * kSteadySteps ? copies_ : kernels;
}

std::optional<StepSummary> StepTally::summary() const {
  const Tally& tally = main_tally();
  if (tally.count < 2 || tally.times.worst() == 0) return std::nullopt;
  return StepSummary{tally.count,
                     tally.times.at(0.5),
                     tally.times.at(0.99),
                     tally.times.at(0.999),
                     tally.times.worst(),
                     tally.missed,
                     {tally.misses.begin(), tally.misses.end()},
                     tally.histogram,
                     std::make_shared<const std::vector<StepSeries::Bucket>>(tally.series.buckets())};
}

}  // namespace coldtrace
