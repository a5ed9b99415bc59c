#include "collector/analysis/budget/requests.h"

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxHistory = 1U << 17;
constexpr size_t kMaxNeighbours = 256;
constexpr size_t kMaxSlowest = 10;
constexpr size_t kMaxRequestMisses = 100'000;

Nanos& time_in(Budget& budget, Category category) { return budget[static_cast<size_t>(category)]; }

// Makes it sum to the request's time. Initialisation comes out of the host's categories.
Budget completed(Budget budget, Nanos time, Nanos init) {
  for (Nanos& part : budget) {
    part = std::clamp<Nanos>(part, 0, time);
    time -= part;
  }
  time_in(budget, Category::Unknown) += time;
  for (const Category category : {Category::Unknown, Category::Host, Category::Blocked, Category::Launch}) {
    const Nanos moved = std::min(init, time_in(budget, category));
    time_in(budget, category) -= moved;
    time_in(budget, Category::Init) += moved;
    init -= moved;
  }
  return budget;
}

Cause ordinary_cause_of(Category category) {
  switch (category) {
    case Category::Gpu:
    case Category::Copy:
      return Cause::GpuBound;
    case Category::Collective:
      return Cause::CollectiveBound;
    case Category::Launch:
      return Cause::LaunchBound;
    case Category::Tracer:
      return Cause::Tracer;
    default:
      return Cause::Unknown;
  }
}

}  // namespace

void Requests::add(Interval interval, ThreadId thread, std::string label) {
  const auto waiting = ranges_.begin() + static_cast<ptrdiff_t>(judged_);
  const auto end_of = [](const Range& range) { return range.interval.end; };
  ranges_.insert(std::ranges::upper_bound(waiting, ranges_.end(), interval.end, {}, end_of),
                 {interval, thread, std::move(label)});
}

void Requests::observe(size_t lane, const Operation& operation, std::span<const Segment> segments) {
  if (lane >= lanes_.size()) lanes_.resize(lane + 1);
  held_ -= lanes_[lane].size();
  lanes_[lane].add(operation, segments);
  held_ += lanes_[lane].size();
  if (held_ < kMaxHistory) return;
  LaneHistory& largest = *std::ranges::max_element(lanes_, {}, &LaneHistory::size);
  held_ -= largest.size();
  largest.thin_out();
  held_ += largest.size();
}

void Requests::judge_until(Nanos time, const Context& context) {
  while (judged_ < ranges_.size() && ranges_[judged_].interval.end < time) {
    judge(ranges_[judged_], context);
    if (++judged_ <= kMaxNeighbours) continue;
    ranges_.pop_front();
    --judged_;
  }
}

// That of the thread which ended it, or else the one that launched most meanwhile.
const LaneHistory& Requests::server_of(const Range& range, const Lanes& lanes) const {
  if (const std::optional<size_t> own = lanes.lane_of(range.thread); own && *own < lanes_.size())
    return lanes_[*own];
  return *std::ranges::max_element(lanes_, {},
                                   [&](const LaneHistory& lane) { return lane.in(range.interval).launches; });
}

void Requests::note_order(const Range& range) {
  const Interval before = judged_ > 0 ? ranges_[judged_ - 1].interval : Interval();
  if (before.end <= range.interval.start) return alone_.add(range.interval.length());
  after_others_.add(range.interval.end - before.end);
  overtaken_ += before.start > range.interval.start ? 1 : 0;
}

// Then requests end in the order in which they came, and each takes its usual time after the one before.
bool Requests::serves_one_at_a_time() const {
  return ratio(static_cast<Nanos>(overtaken_), static_cast<Nanos>(after_others_.count())) <
             policy::kLargeShare &&
         policy::is_nearly_all(after_others_.at(0.5), alone_.at(0.5));
}

// The oldest of those that were open when it came.
const Requests::Range* Requests::ahead_of(const Range& range) const {
  const Range* oldest = nullptr;
  for (size_t index = 0; index < std::min(ranges_.size(), judged_ + kMaxNeighbours); ++index) {
    const Range& other = ranges_[index];
    if (other.interval.start < (oldest != nullptr ? oldest : &range)->interval.start &&
        other.interval.end > range.interval.start)
      oldest = &other;
  }
  return oldest;
}

Requests::Slow Requests::explain(const Range& range, const LaneHistory& lane, const Budget& budget,
                                 const InitLog& init) const {
  Slow slow{{range.label, range.interval, budget}};
  Interval own = range.interval;
  TimeByCause causes;
  // Work that was under way when it came was not for it.
  if (const Range* ahead = ahead_of(range)) {
    const bool in_turn =
        judged_ > 0 && ranges_[judged_ - 1].interval.start < own.start && serves_one_at_a_time();
    own.start = std::clamp(in_turn ? ranges_[judged_ - 1].interval.end : lane.end_of_work_at(own.start),
                           own.start, own.end);
    causes.add(Cause::Queued, own.start - range.interval.start, false);
    if (ratio(causes.total(), range.interval.length()) >= policy::kLargeShare)
      slow.request.behind = ahead->label;
  }
  const LaneHistory::Totals totals = lane.in(own);
  Budget left = completed(totals.budget, own.length(), init.cold_time_in(own));
  causes.add(Cause::LibraryInit, std::exchange(time_in(left, Category::Init), 0), false);
  // With several times the usual launches, its ordinary time is mostly for the extra work.
  const auto launches = static_cast<Nanos>(totals.launches);
  const double usual = launches >= policy::kRanLong * launches_.at(0.5) && launches > 0
                           ? ratio(launches_.at(0.5), launches)
                           : 1;
  const auto add_ordinary = [&](Cause cause, Nanos time) {
    causes.add(cause, scaled(time, usual), true);
    causes.add(Cause::MoreWork, time - scaled(time, usual), false);
  };
  const LaneHistory::Causes stalls = lane.causes_in(own);
  for (const auto& [cause, time, measured] : stalls.times.shares()) {
    Nanos taken = 0;
    for (const Category category : {traits_of(cause).category, Category::Input}) {
      const Nanos part = std::min(time - taken, time_in(left, category));
      time_in(left, category) -= part;
      taken += part;
    }
    cause == Cause::HostBusy ? add_ordinary(cause, taken) : causes.add(cause, taken, measured);
  }
  for (size_t category = 0; category < left.size(); ++category)
    add_ordinary(ordinary_cause_of(static_cast<Category>(category)), left[category]);
  slow.request.causes = causes.shares();
  slow.request.launches = totals.launches;
  if (!slow.request.causes.empty() && stalls.times.of(slow.request.causes.front().cause) > 0)
    slow.place = stalls.place;
  return slow;
}

void Requests::judge(const Range& range, const Context& context) {
  const LaneHistory& lane = server_of(range, context.lanes);
  const Nanos time = range.interval.length();
  const LaneHistory::Totals totals = lane.in(range.interval);
  const Budget budget = completed(totals.budget, time, context.init.cold_time_in(range.interval));
  totals_.add({.interval = range.interval, .flags = Operation::kUntimed}, budget);
  over_time_.add(range.interval, budget, 0);
  launches_.add(static_cast<Nanos>(totals.launches));
  note_order(range);
  const bool is_among_slowest =
      slowest_.size() < kMaxSlowest || time > slowest_.back().request.interval.length();
  if (!is_among_slowest && time <= deadline_) return;
  Slow slow = explain(range, lane, budget, context.init);
  if (time > deadline_) {
    ++missed_;
    misses_.push_back({range.interval, time, leading_cause(slow.request.causes), range.label});
    if (misses_.size() > kMaxRequestMisses) misses_.pop_front();
  }
  if (!is_among_slowest) return;
  const auto time_of = [](const Slow& one) { return one.request.interval.length(); };
  slowest_.insert(std::ranges::upper_bound(slowest_, time, std::greater(), time_of), std::move(slow));
  if (slowest_.size() > kMaxSlowest) slowest_.pop_back();
}

std::optional<RequestSummary> Requests::summary(const Definitions& definitions) const {
  if (totals_.count() == 0) return std::nullopt;
  RequestSummary summary;
  summary.source = StepSource::Marker;
  summary.count = totals_.count();
  summary.missed = missed_;
  summary.misses = {misses_.begin(), misses_.end()};
  summary.series = std::make_shared<const std::vector<StepSeries::Bucket>>(over_time_.buckets());
  totals_.describe(summary, false);
  summary.usual_launches = launches_.at(0.5);
  for (const auto& [request, place] : slowest_)
    summary.slowest.emplace_back(request).site = definitions.site(place);
  return summary;
}

void name_initialisation(RequestSummary& requests, const InitLog& init) {
  const auto rename = [&init](Cause& cause, Interval interval) {
    if (cause != Cause::LibraryInit) return;
    if (const CauseShare main = init.main_cause_in(interval); main.time > 0) cause = main.cause;
  };
  for (RequestSummary::Request& request : requests.slowest) {
    for (CauseShare& share : request.causes) rename(share.cause, request.interval);
  }
  for (DeadlineMiss& miss : requests.misses) rename(miss.cause, miss.step);
}

}  // namespace coldtrace
