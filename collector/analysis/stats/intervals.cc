#include "collector/analysis/stats/intervals.h"

#include <algorithm>

namespace coldtrace {

void IntervalSet::add(std::vector<Interval> fresh) {
  constexpr size_t kMaxKept = 1U << 19;
  if (fresh.empty()) return;
  if (!std::ranges::is_sorted(fresh, {}, &Interval::start)) std::ranges::sort(fresh, {}, &Interval::start);
  const auto first_touched =
      std::ranges::lower_bound(intervals_, fresh.front().start - bridge_, {}, &Interval::end);
  const auto middle = fresh.insert(fresh.end(), first_touched, intervals_.end());
  std::ranges::inplace_merge(fresh, middle, {}, &Interval::start);
  intervals_.erase(first_touched, intervals_.end());

  for (const Interval& interval : fresh) {
    if (!intervals_.empty() && interval.start <= intervals_.back().end + bridge_) {
      intervals_.back().end = std::max(intervals_.back().end, interval.end);
    } else {
      intervals_.push_back(interval);
    }
  }
  for (; intervals_.size() > kMaxKept; intervals_.pop_front()) forgotten_until_ = intervals_.front().end;
}

Nanos IntervalSet::covered(Interval interval) const {
  const Nanos start = std::clamp(forgotten_until_, interval.start, std::max(interval.start, interval.end));
  Nanos sum = start - interval.start;
  for (auto next = std::ranges::upper_bound(intervals_, start, {}, &Interval::end);
       next != intervals_.end() && next->start < interval.end; ++next) {
    sum += std::min(next->end, interval.end) - std::max(next->start, start);
  }
  return sum;
}

}  // namespace coldtrace
