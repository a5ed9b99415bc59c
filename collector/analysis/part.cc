#include "collector/analysis/part.h"

#include <algorithm>

namespace coldtrace {
namespace {

// Gaps vary with whatever the program does there, so they need more samples than calls.
constexpr uint64_t kFewestGaps = 16;
constexpr uint64_t kFewestCalls = 5;
constexpr Nanos kGlaringGap = 10 * kMillisecond;

constexpr double kUsualShare = 0.1;
constexpr uint64_t kHabit = 3;  // pauses

}  // namespace

void locate(Finding& finding, const Place& place, const Definitions& definitions) {
  finding.api = definitions.call_name(place.api, place.stack);
  finding.kernel = definitions.name(place.kernel);
  finding.site = definitions.site(place.stack);
  finding.phase = definitions.phase(place.stack);
}

Nanos excess_of(const Part& part) {
  if (part.baseline == nullptr || part.baseline->count() < kFewestCalls) return 0;
  const Norm norm = part.norm ? *part.norm : part.baseline->early();
  const bool few_gaps = part.place.is_gap && part.baseline->count() < kFewestGaps;
  if (part.time <=
      (few_gaps ? 20 * norm.upper_quartile + kGlaringGap : 2 * norm.upper_quartile + kShortestPart))
    return 0;
  if (part.same_work != nullptr && part.same_work->count() > 1 &&
      part.time <= 2 * part.same_work->early().median) {
    return 0;
  }
  return std::min(part.time - norm.median, part.exposed);
}

bool is_rare_gap(const Part& part, uint64_t steps) {
  return part.place.is_gap && !part.cold && part.spent != Spent::Unknown && part.exposed >= kMillisecond &&
         8 * part.baseline->count() < steps && !is_pause(part);
}

bool is_pause(const Part& part) {
  if (!part.place.is_gap || part.cold || part.exposed < kSmallestSpike || part.spent == Spent::Held)
    return false;
  // A server may poll for its requests, or launch something after its wait and so idle in the middle of a
  // step.
  return (part.between_steps && part.spent != Spent::Working) ||
         (part.baseline->octaves().is_scattered() && part.baseline->early().median >= kSmallestSpike);
}

Pause judge_pause(const Part& part, const Pauses& pauses) {
  if (excess_of(part) == 0) return Pause::Idleness;
  const Octaves& there = part.baseline->octaves();
  if (there.count() >= kFewestGaps && there.share_near_or_above(part.time) >= kUsualShare)
    return Pause::Idleness;
  const double most = static_cast<double>(pauses.lifetime.length()) / 2;
  if (pauses.lengths.time_near(part.exposed) >= most && pauses.lengths.count_near(part.exposed) >= kHabit) {
    const bool is_routine =
        part.spent == Spent::Asleep && there.share_near_or_above(part.time) < kUsualShare / 10 &&
        !there.are_long_ones_scattered() && there.time_not_far_below(part.time) < 1.8 * most;
    return is_routine ? Pause::Routine : Pause::Idleness;
  }
  // A server whose requests take many steps each: its waits are few, but long and random.
  if (part.spent == Spent::Asleep && there.are_long_ones_scattered() &&
      there.time_far_above(kSmallestSpike) >= most / 5)
    return Pause::Idleness;
  // Where the thread sleeps most of its time away, a shorter sleep is more of the same.
  if (part.spent == Spent::Asleep && there.time_far_above(part.time) >= most / 2) return Pause::Idleness;
  // In a thread that mostly idles, an odd pause may be a stall or just a lull.
  return pauses.lengths.time_not_far_below(part.exposed) >= most ? Pause::Doubtful : Pause::Stall;
}

}  // namespace coldtrace
