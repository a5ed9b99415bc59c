#include "collector/analysis/budget/lane_history.h"

#include "collector/analysis/budget/unit_budget.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {

// A gap with a cause gets points of its own, since a request may begin or end inside it.
void LaneHistory::add(const Operation& operation, std::span<const Segment> segments) {
  if (points_.empty()) {
    points_.push_back({operation.call.start});
    stretch_.interval = {operation.call.start, operation.call.start};
  }
  Nanos in_gaps = 0;
  for (const Segment& segment : segments) {
    const StackId place = segment.evidence.blocked_in != 0 ? segment.evidence.blocked_in
                          : segment.evidence.where != 0    ? segment.evidence.where
                                                           : segment.place.stack;
    const Nanos start = segment.on_device ? segment.interval.start : segment.interval.end - segment.time();
    for (const Segment::Share& share : segment.shares)
      shares_.push_back({{start, segment.interval.end}, share, place});
    if (!segment.place.is_gap) {
      stretch_.segments.push_back(segment);
      continue;
    }
    stretch_.interval.end = std::max(stretch_.interval.end, start);
    close_stretch();
    stretch_.interval.end = std::max(stretch_.interval.end, segment.interval.end);
    stretch_.segments.push_back(segment);
    in_gaps += stretch_.host = segment.time();
    close_stretch();
  }
  has_work_ = (has_work_ || operation.has(Operation::kSubmits)) && !operation.has(Operation::kWaits);
  if (!stretch_.has(Operation::kSubmits) && operation.has(Operation::kSubmits))
    points_.back().has_work_after = true;
  stretch_.take_in(operation);
  stretch_.host -= in_gaps;
  stretch_.interval.end = std::max(stretch_.interval.end, operation.call.end);
  if (operation.has(Operation::kWaits) || stretch_.interval.length() >= kMillisecond) close_stretch();
}

void LaneHistory::close_stretch() {
  if (stretch_.interval.length() == 0 && stretch_.launches == 0) return;
  Point point{stretch_.interval.end, points_.back().totals, !has_work_, has_work_};
  const Budget more = budget_of(stretch_, {});
  for (size_t category = 0; category < more.size(); ++category)
    point.totals.budget[category] += more[category];
  point.totals.launches += stretch_.launches;
  points_.push_back(point);
  // The next stretch may wait for this one's work.
  Unit next{.interval = {point.time, point.time}};
  if (has_work_) {
    next.device_busy = stretch_.device_busy;
    next.computing = stretch_.computing;
  }
  stretch_ = std::move(next);
}

void LaneHistory::thin_out() {
  std::deque<Point> kept;
  for (size_t index = 0; index < points_.size(); ++index) {
    const bool is_recent = index >= points_.size() - points_.size() / 3;
    if (is_recent || index % 4 == 0 || index + 1 == points_.size()) kept.push_back(points_[index]);
  }
  points_ = std::move(kept);
  shares_.erase(shares_.begin(), shares_.begin() + std::ssize(shares_) / 2);
}

LaneHistory::Totals LaneHistory::at(Nanos time) const {
  const auto after = std::ranges::upper_bound(points_, time, {}, &Point::time);
  if (after == points_.begin()) return {};
  const Point& before = *std::prev(after);
  Totals totals = before.totals;
  if (after == points_.end()) return totals;
  const double part = ratio(time - before.time, after->time - before.time);
  for (size_t category = 0; category < totals.budget.size(); ++category)
    totals.budget[category] += scaled(after->totals.budget[category] - totals.budget[category], part);
  totals.launches += scaled(static_cast<Nanos>(after->totals.launches - totals.launches), part);
  return totals;
}

LaneHistory::Totals LaneHistory::in(Interval interval) const {
  Totals totals = at(interval.end);
  const Totals before = at(interval.start);
  for (size_t category = 0; category < totals.budget.size(); ++category)
    totals.budget[category] -= before.budget[category];
  totals.launches -= before.launches;
  return totals;
}

LaneHistory::Causes LaneHistory::causes_in(Interval interval) const {
  Causes causes;
  Nanos longest = 0;
  auto next = std::ranges::upper_bound(shares_, interval.start, {},
                                       [](const Share& one) { return one.interval.end; });
  for (; next != shares_.end() && next->interval.start < interval.end; ++next) {
    const Nanos time =
        scaled(next->share.time, ratio(overlap(next->interval, interval), next->interval.length()));
    causes.times.add(next->share.cause, std::min(time, interval.length() - causes.times.total()),
                     next->share.measured);
    if (time <= longest) continue;
    longest = time;
    causes.place = next->place;
  }
  return causes;
}

Nanos LaneHistory::end_of_work_at(Nanos time) const {
  auto point = std::ranges::upper_bound(points_, time, {}, &Point::time);
  if (point == points_.begin() || !std::prev(point)->has_work_after) return time;
  while (point != points_.end() && !point->is_drained) ++point;
  return point != points_.end() ? point->time : known_until();
}

}  // namespace coldtrace
