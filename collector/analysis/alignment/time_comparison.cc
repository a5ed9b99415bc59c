#include "collector/analysis/alignment/time_comparison.h"

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

using Variant = KernelTimes::Variant;

// True if both went through the same values, as of a seed or a step number, and the times stayed put.
bool ignore_scalars(const Variant& left, const Variant& right) {
  const auto is_steady = [](const Timings& timings) {
    return static_cast<double>(timings.quantile(0.9)) <
           (1 + policy::kAlike) * static_cast<double>(timings.quantile(0.1));
  };
  const auto shared = std::ranges::count_if(
      left.by_scalars, [&](const auto& entry) { return right.by_scalars.contains(entry.first); });
  return static_cast<uint64_t>(shared) >= policy::kMinLaunches && is_steady(left.all) && is_steady(right.all);
}

}  // namespace

uint32_t lowest_alignment(const Variant& variant) {
  uint32_t lowest = kFullAlignment;
  for (const auto& [node, pointers] : variant.pointers) lowest = std::min(lowest, lowest_alignment(pointers));
  return lowest;
}

TimeComparison compare(const Timings& timings, const Timings& reference, bool alike) {
  return {.time = timings.quantile(0.5),
          .reference = {kFullAlignment, reference.count(), reference.quantile(0.5), 1},
          .alike = alike && std::min(timings.count(), reference.count()) >= policy::kMinLaunches,
          .apart = timings.quantile(0.25) > reference.quantile(0.75) + policy::kTimerGrain};
}

bool tells_nothing(const TimeComparison& comparison) {
  return !comparison.alike && comparison.slowdown() * policy::kNoticeableSlowdown < 1;
}

bool is_harmless(const TimeComparison& comparison) {
  return comparison.slowdown() < policy::kNoticeableSlowdown || (comparison.alike && !comparison.apart);
}

TimeComparison compare(const Variant& variant, const Variant& reference) {
  TimeComparison best = compare(variant.all, reference.all, ignore_scalars(variant, reference));
  uint64_t best_support = 0;
  for (const auto& [digest, timings] : variant.by_scalars) {
    const auto same = reference.by_scalars.find(digest);
    const uint64_t support =
        same != reference.by_scalars.end() ? std::min(timings.count(), same->second.count()) : 0;
    if (support >= policy::kMinLaunches && support > best_support) {
      best = compare(timings, same->second, true);
      best_support = support;
    }
  }
  best.reference.launches = reference.launches;
  return best;
}

}  // namespace coldtrace
