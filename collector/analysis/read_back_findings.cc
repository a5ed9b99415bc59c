#include "collector/analysis/read_back_findings.h"

#include "collector/analysis/spike_finding.h"
#include "collector/analysis/spike_trains.h"

namespace coldtrace {
namespace {

constexpr uint64_t kFewestStepsBetween = 8;

// A benchmark of copies, or a phase that only copies, comes once and stays long with each size.
bool is_like_a_checkpoint(const ReadBack& one, const ReadBack* before, const ReadBack* after) {
  const auto is_alike = [&](const ReadBack* other) {
    return other != nullptr && 9 * std::max(one.bytes, other->bytes) < 10 * std::min(one.bytes, other->bytes);
  };
  return 4 * one.size_changes > one.copies || is_alike(before) || is_alike(after);
}

Stall without_first_calls(Stall stall, const IntervalSet& first_calls) {
  stall.excess = std::max<Nanos>(stall.excess - first_calls.covered(stall.interval), 0);
  stall.fit_causes();
  return stall;
}

// The gap after the last copy may be a stall of its own, and belongs to the loop's step, not to the copy's.
void move_to_loops_step(Stall& stall, const std::vector<Stall>& pauses, Nanos typical_step) {
  const auto pause = std::ranges::lower_bound(pauses, stall.interval.start, {},
                                              [](const Stall& one) { return one.interval.end; });
  if (pause == pauses.end() || pause->thread != stall.thread || pause->interval.end != stall.interval.start)
    return;
  stall.step_index = pause->step_index;
  stall.typical = typical_step;
  stall.time = typical_step + stall.lost();
}

}  // namespace

std::optional<Finding> explain_read_backs(const ReadBacks& read_backs, const StepTally& tally,
                                          std::vector<Stall>& stalls, const SpikeContext& context) {
  if (tally.copies_are_the_loop() || kFewestStepsBetween * read_backs.count > tally.steps())
    return std::nullopt;
  const auto& latest = read_backs.latest;
  std::vector<Stall> pauses;
  std::vector<Interval> times;
  Spike::Copied largest;
  for (size_t index = 0; index < latest.size(); ++index) {
    const ReadBack& one = *latest[index];
    if (one.stall.interval.start < context.steady_since ||
        !is_like_a_checkpoint(one, index > 0 ? latest[index - 1].get() : nullptr,
                              index + 1 < latest.size() ? latest[index + 1].get() : nullptr))
      continue;
    times.push_back(one.stall.interval);
    if (one.is_last) continue;
    pauses.push_back(without_first_calls(one.stall, context.first_calls));
    if (one.bytes > largest.bytes) largest = {one.copies, one.bytes};
  }
  IntervalSet covered;
  covered.add(std::move(times));
  std::erase_if(stalls, [&](const Stall& stall) {
    return 2 * covered.covered(stall.interval) > stall.interval.length();
  });
  if (pauses.empty()) return std::nullopt;
  const Nanos typical_step = tally.summary().value_or(StepSummary{}).p50;
  for (Stall& stall : stalls) move_to_loops_step(stall, pauses, typical_step);

  std::vector<Stall> off_the_beat = pauses;
  const std::vector<SpikeTrain> trains = take_trains(off_the_beat);
  const bool has_beat = !trains.empty() && 2 * trains.front().stalls.size() > pauses.size();
  Finding finding = fold(pauses, has_beat ? std::optional(trains.front().period) : std::nullopt, context);
  std::get<Spike>(finding.detail).read_back = largest;
  finding.typical = typical_step;
  if (pauses.size() > 1) finding.severity = Severity::Warning;
  return finding;
}

}  // namespace coldtrace
