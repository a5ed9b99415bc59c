#include "collector/analysis/budget/wake_curves.h"

#include <bit>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxCurves = 64;
constexpr size_t kMaxSamples = 31;

bool was_held_up(const Unit& step) {
  return std::ranges::any_of(step.segments, [&](const Segment& segment) {
    return !segment.place.is_gap && segment.interval.end == step.first_call.end &&
           std::ranges::any_of(segment.shares, [&](const Segment::Share& share) {
             return !traits_of(share.cause).has(CauseTraits::kUnexplained) &&
                    policy::is_most(share.excess, segment.time());
           });
  });
}

}  // namespace

void WakeCurves::add(const Unit& step) {
  if (!step.has(Operation::kWaits) || was_held_up(step)) return;
  if (curves_.size() >= kMaxCurves && !curves_.contains(step.first_name)) {
    std::erase_if(curves_, [](const auto& entry) {
      return entry.second.size() == 1 && entry.second.begin()->second.count < policy::kMinRepeats;
    });
    if (curves_.size() >= kMaxCurves) return;
  }
  const Waking waking{step.first_place,
                      step.first_call.start,
                      step.pause,
                      step.first_call.length(),
                      step.first_delay + step.work.longer,
                      step.work.run - step.work.longer,
                      step.interval.end - step.first_call.start};
  Bucket& bucket =
      curves_[step.first_name]
             [static_cast<int>(std::bit_width(static_cast<uint64_t>(step.pause / policy::kMinSegment)))];
  if (bucket.count++ == 0) bucket.first_at = waking.at;
  if (bucket.samples.size() < kMaxSamples) {
    bucket.samples.push_back(waking);
  } else if (const uint64_t slot = make_key(bucket.count, bucket.count) % bucket.count; slot < kMaxSamples) {
    bucket.samples[slot] = waking;
  }
}

}  // namespace coldtrace
