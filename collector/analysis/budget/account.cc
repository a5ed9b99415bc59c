#include "collector/analysis/budget/account.h"

#include "collector/analysis/budget/usual_cost.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxSeries = 256;
constexpr Key kOtherLoops = ~Key{0};
constexpr size_t kMaxStalls = 65536;
constexpr size_t kMaxStretches = 4096;
constexpr size_t kMaxOperations = 524288;  // in all lanes

// A program that is setting itself up computes, allocates and waits in all sorts of ways. But it has no
// reason to sleep, or to lose its CPU, and a launch that is not its first has none to be slow.
bool is_stall_at_any_time(const Stall& stall) {
  if (stall.cause == Cause::Tracer || stall.cause == Cause::PythonGc || stall.position == 0) return false;
  return occurs_anywhere(stall.cause) ||
         (stall.place.is_gap ? stall.cause == Cause::HostBlocked && stall.evidence.wait == Wait::Timer
                             : stall.kind == CallKind::Launch || stall.kind == CallKind::Sync);
}

// A backlog leaves far more room than the loop needs.
template <typename Item>
void release_spare_room(std::vector<Item>& items) {
  if (items.capacity() > 4 * items.size()) items.shrink_to_fit();
}

}  // namespace

bool Account::is_due(size_t lane) {
  cutters_.resize(logs_.size());
  return cutters_[lane].is_due(logs_[lane]);
}

void Account::cut(size_t lane, const Context& context) {
  size_t operations = 0;
  for (const LaneLog& log : logs_) operations += log.operations.size();
  cut(lane, operations > kMaxOperations, context);
}

void Account::cut(size_t lane, bool is_final, const Context& context) {
  const auto emit = [&](Key key, StepSource source, std::span<const Operation> operations, Unit unit) {
    if (unit.has(Operation::kSubmits)) last_work_at_ = std::max(last_work_at_, unit.interval.end);
    if (unit.launches > 0) last_kernels_at_ = std::max(last_kernels_at_, unit.interval.end);
    unit.lane = lane;
    if (key == 0) return add_stretch(std::move(unit), context);
    // Past the limit, further loops share one series.
    if (series_.size() >= kMaxSeries && !series_.contains(key)) key = kOtherLoops;
    series_.try_emplace(key, key, source).first->second.add(operations, std::move(unit), context);
  };
  const auto is_in_other_lane = [&](ThreadId thread) {
    return context.lanes.lane_of(thread).value_or(lane) != lane;
  };
  cutters_[lane].cut(logs_[lane], is_final,
                     {context.init.tuning(), context.markers, is_in_other_lane, known_anchors_, emit});
}

Nanos Account::uncut_from(Nanos since) const {
  Nanos from = since;
  for (const LaneLog& log : logs_) {
    if (!log.operations.empty() && log.operations.back().call.end >= since)
      from = std::min(from, log.operations.front().call.start);
  }
  return from;
}

void Account::add_stretch(Unit stretch, const Context& context) {
  IdleRules::take_pauses_outside_loops(stretch);
  split_outside_loops(stretch);
  if (context.observer != nullptr) context.observer->add_stretch(stretch);
  std::vector<std::pair<Nanos, Nanos>>& idle = idle_outside_loops_[stretch.lane];
  if (stretch.idle > 0 && idle.size() < kMaxStretches) idle.emplace_back(stretch.interval.start, 0);
  if (stretch.idle > 0) idle.back().second += stretch.idle;
  // With no step to hold them together, each segment is a unit of its own.
  for (Segment& segment : stretch.segments) {
    if (segment.excess() < policy::kMinSegment) continue;
    stretches_.push_back({.interval = segment.interval, .lane = stretch.lane, .flags = stretch.flags});
    stretches_.back().segments.push_back(std::move(segment));
  }
}

bool Account::holds_many() const {
  return stretches_.size() >= kMaxStretches ||
         std::ranges::any_of(series_, [](const auto& entry) { return entry.second.holds_many(); });
}

void Account::keep(std::vector<Stall> stalls, Key series) {
  for (Stall& stall : stalls) {
    stall.series = series;
    stalls_.push_back(std::move(stall));
  }
  if (stalls_.size() <= kMaxStalls) return;
  std::ranges::stable_sort(stalls_, std::greater(), &Stall::lost);
  stalls_left_out_ += stalls_.size() - kMaxStalls / 2;
  stalls_.resize(kMaxStalls / 2);
}

void Account::take_odd_units(const Context& context) {
  for (auto& [key, series] : series_) keep(series.take_stalls(context), key);
  for (const Unit& stretch : std::exchange(stretches_, {}))
    keep(stalls_of(stretch, nullptr, context.init.stalls()), 0);
}

void Account::catch_up(const Context& context) {
  cutters_.resize(logs_.size());
  for (size_t lane = 0; lane < logs_.size(); ++lane) {
    LaneLog& log = logs_[lane];
    release_spare_room(log.operations);
    release_spare_room(log.segments);
    if (cutters_[lane].is_worth_cutting(log)) cut(lane, false, context);
  }
  for (auto& [key, series] : series_) series.judge_older(context);
}

void Account::forget_before(Nanos time) {
  std::ranges::stable_sort(stalls_, {}, [](const Stall& stall) { return stall.interval.start; });
  std::map<Key, size_t> later;  // serious stalls of each trouble
  std::vector<Stall> kept;
  for (auto stall = stalls_.rbegin(); stall != stalls_.rend(); ++stall) {
    const bool is_rare =
        stall->lost() >= policy::kSeriousStall &&
        ++later[make_key(stall->cause, stall->position, stall->evidence.where)] <= policy::kOldStallsKept;
    if (stall->interval.end >= time || (is_rare && kept.size() < kMaxStalls / 16))
      kept.push_back(std::move(*stall));
  }
  std::ranges::reverse(kept);
  stalls_ = std::move(kept);
  for (auto& [key, series] : series_) series.forget_before(time);
  for (LaneLog& log : logs_) {
    log.operations.shrink_to_fit();
    log.segments.shrink_to_fit();
  }
}

void Account::close(const Context& context) {
  cutters_.resize(logs_.size());
  for (size_t lane = 0; lane < logs_.size(); ++lane) cut(lane, true, context);
  for (auto& [key, series] : series_) series.flush(context);
}

// Copies alone are mostly the loading of weights, and a few steps are mostly a trial.
const Series* Account::main_series() const {
  const auto merit = [](const auto& entry) {
    const Series& series = entry.second;
    const bool is_loop = series.count() >= policy::kSteadySteps && series.runs_kernels();
    return std::tuple(series.is_named() && series.count() > 1, is_loop,
                      is_loop || series.count() >= policy::kShiftSteps, series.runs_kernels(),
                      series.weight());
  };
  const auto main = std::ranges::max_element(series_, {}, merit);
  return main != series_.end() && main->second.count() > 1 ? &main->second : nullptr;
}

Nanos Account::last_work_at() const {
  const Series* main = main_series();
  return main != nullptr && main->runs_kernels() ? last_kernels_at_ : last_work_at_;
}

// A program may run one loop after another, and is warm from the first that matters.
const Series* Account::first_steady_series() const {
  const Series* main = main_series();
  const Series* first = main;
  for (const auto& [key, series] : series_) {
    // Loading weights and filling them repeat too, but briefly, and with sizes that change.
    const bool matters =
        &series == main ||
        (main != nullptr && series.runs_kernels() &&
         (policy::is_most(series.weight(), main->weight()) || series.steps_alike() >= policy::kManyRepeats));
    if (matters && series.steady_since() < first->steady_since()) first = &series;
  }
  return first;
}

Nanos Account::steady_since() const {
  const Series* first = first_steady_series();
  return first != nullptr ? first->steady_since() : kLatestTime;
}

Nanos Account::first_step_end() const {
  const Series* first = first_steady_series();
  return first != nullptr && first->runs_kernels() ? first->first_step_end() : kLatestTime;
}

Nanos Account::idle_since(Nanos warm_since, const Definitions& definitions) const {
  const Series* main = main_series();
  if (main == nullptr) return 0;
  const size_t lane = *main->lanes().begin();
  Nanos idle = 0;
  for (const auto& [key, series] : series_) {
    if (series.lanes().contains(lane) && series.last_at() > warm_since)
      idle += series.summary(definitions).idle;
  }
  if (const auto outside = idle_outside_loops_.find(lane); outside != idle_outside_loops_.end()) {
    for (const auto& [at, time] : outside->second) idle += at >= warm_since ? time : 0;
  }
  return idle;
}

std::vector<Stall> Account::stalls(Nanos warm_since) const {
  const Series* main = main_series();
  const auto is_main = [&](const Stall& stall) {
    return stall.series != 0 && &series_.at(stall.series) == main;
  };
  std::vector<Stall> stalls;
  for (const Stall& stall : stalls_) {
    // What repeats a few times at start-up is no loop. With no end to warm-up, only the first step is set-up.
    const bool is_early = stall.interval.start < warm_since;
    const bool is_set_up = is_early && (warm_since != kLatestTime || stall.step.value_or(0) == 0);
    if ((is_early && main != nullptr && !is_main(stall)) || (is_set_up && !is_stall_at_any_time(stall)))
      continue;
    // A helper thread with no loop of kernels holds nobody up, unless the main loop's own account shows it.
    // And a short piece of work after the main loop, such as a last validation, has nothing usual to be held
    // against.
    const Series* own = stall.series != 0 ? &series_.at(stall.series) : nullptr;
    const bool has_loop = own != nullptr && own->count() >= policy::kShiftSteps;
    const bool is_aside =
        main != nullptr && own != main &&
        (main->lanes().contains(stall.lane)
             ? !has_loop && stall.interval.start >= main->last_at() && !is_stall_at_any_time(stall) &&
                   stall.lost() < policy::kSeriousUnexplained
             : !has_loop || !own->runs_kernels());
    if (is_aside || stall.interval.start >= last_work_at()) continue;
    stalls.push_back(stall);
  }
  // When one thread stalls, those that wait for it stall too. The main loop's loss stands for all.
  std::ranges::stable_sort(stalls, {}, [&](const Stall& stall) { return stall.interval.start; });
  IntervalSet counted;
  for (const Stall& stall : stalls) {
    if (is_main(stall)) counted.add({stall.interval});
  }
  std::vector<Stall> kept;
  for (Stall& stall : stalls) {
    const bool repeats_last =
        !kept.empty() && kept.back().unit.start != stall.unit.start &&
        policy::is_most(overlap(kept.back().interval, stall.interval), stall.interval.length()) &&
        (main == nullptr || main->lanes().size() > 1 || !is_main(stall));
    if (repeats_last ||
        (!is_main(stall) && policy::is_most(counted.covered(stall.interval), stall.interval.length())))
      continue;
    kept.push_back(std::move(stall));
  }
  return kept;
}

}  // namespace coldtrace
