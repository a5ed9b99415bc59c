#include "collector/analysis/part.h"

#include <algorithm>

namespace coldtrace {
namespace {

// Gaps vary with whatever the program does there, so they need more samples than calls.
constexpr uint64_t kFewestGaps = 16;
constexpr uint64_t kFewestCalls = 5;

constexpr double kUsualShare = 0.1;
// Octave sums are rough, so "most of the time" starts well below a half.
constexpr double kMostOfTheTime = 0.35;

}  // namespace

Nanos excess_of(const Part& part) {
  if (part.baseline == nullptr || part.baseline->count() < (part.place.is_gap ? kFewestGaps : kFewestCalls))
    return 0;
  const Norm norm = part.norm ? *part.norm : part.baseline->early();
  if (part.time <= 2 * norm.upper_quartile + kShortestPart) return 0;
  if (part.same_work != nullptr && part.same_work->count() > 1 &&
      part.time <= 2 * part.same_work->early().median) {
    return 0;
  }
  return std::min(part.time - norm.median, part.exposed);
}

Pause judge_pause(const Part& part, const Pauses& pauses) {
  if (excess_of(part) == 0) return Pause::Idleness;
  const double most = kMostOfTheTime * static_cast<double>(pauses.lifetime.length());
  if (part.baseline->octaves().share_near_or_above(part.time) >= kUsualShare ||
      pauses.lengths.time_near(part.exposed) >= most) {
    return Pause::Idleness;
  }
  // In a thread that mostly idles, an odd pause may be a stall or just a lull.
  return pauses.lengths.total_time() >= most ? Pause::Doubtful : Pause::Stall;
}

}  // namespace coldtrace
