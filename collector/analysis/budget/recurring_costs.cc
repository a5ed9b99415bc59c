#include "collector/analysis/budget/recurring_costs.h"

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxPlaces = 256;

// The kind of call that a share counts under, if any. In a gap, it is what a call's draining of the GPU cost.
std::optional<CallKind> kind_of(const Segment& segment, Cause cause) {
  if (segment.may_be_device || segment.on_device) return std::nullopt;
  if (cause == Cause::Allocation) return CallKind::Alloc;
  const bool is_large = segment.place.is_gap || segment.bytes >= policy::kLargeCopy || segment.bytes == 0;
  if (cause == Cause::PageableCopy) return is_large ? std::optional(CallKind::Copy) : std::nullopt;
  const bool holds = segment.kind == CallKind::Fill || segment.kind == CallKind::Query ||
                     (segment.is_blocking_copy && is_large);
  return (cause == Cause::SlowCall || cause == Cause::Unknown) && holds && !segment.place.is_gap
             ? std::optional(segment.kind)
             : std::nullopt;
}

bool is_round_trip(const Unit& unit) {
  return unit.uploaded >= policy::kLargeCopy &&
         std::abs(ratio(static_cast<Nanos>(unit.read_back.bytes), static_cast<Nanos>(unit.uploaded)) - 1) <
             policy::kAlike;
}

}  // namespace

void RecurringCosts::add(const Unit& unit) {
  std::map<Cost*, Nanos> in_step;
  for (const Segment& segment : unit.segments) {
    for (const Segment::Share& share : segment.shares) {
      const std::optional<CallKind> kind = kind_of(segment, share.cause);
      const Nanos time = share.time - share.excess;
      if (!kind || time <= 0) continue;
      Cost& cost = costs_[{share.cause == Cause::Unknown ? Cause::SlowCall : share.cause, *kind}];
      in_step[&cost] += time;
      if (segment.place.is_gap || segment.kind == CallKind::Sync) continue;
      cost.waited += static_cast<double>(segment.waited);
      cost.bytes = std::max(cost.bytes, segment.bytes);
      cost.copied += segment.bytes;
      cost.frees_memory |= segment.frees_memory;
      cost.measured = share.measured;
      if (cost.places.size() < kMaxPlaces || cost.places.contains(segment.place))
        cost.places[segment.place] += time;
    }
  }
  for (const auto& [cost, time] : in_step) {
    if (cost->in_step.count() == 0) {
      cost->first_step = unit.index;
      cost->interval.start = unit.interval.start;
    }
    cost->round_trips += is_round_trip(unit) ? 1 : 0;
    cost->last_step = unit.index;
    cost->interval.end = unit.interval.end;
    cost->in_step.add(time);
    cost->step_time += static_cast<double>(std::max(unit.time(), time));
  }
}

}  // namespace coldtrace
