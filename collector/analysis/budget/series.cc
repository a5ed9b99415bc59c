#include "collector/analysis/budget/series.h"

#include <cmath>

#include "collector/analysis/budget/unit_budget.h"
#include "collector/analysis/budget/usual_cost.h"
#include "collector/frameworks/kernel_operations.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxWaitingSteps = 8192;
constexpr size_t kMaxSegments = 32768;
constexpr size_t kMaxSegmentsOfFewSteps = 200'000;
constexpr size_t kMaxKernels = 100'000;
constexpr size_t kMaxShapes = 4096;
constexpr size_t kMaxKernelsListed = 10;
constexpr size_t kMaxEnds = 128;
constexpr size_t kMaxMisses = 100'000;

// What took most of the time by which the step was late, if anything did.
Cause cause_of_miss(const Unit& step, std::span<const Stall> stalls, const InitLog& init, Nanos lateness) {
  CauseShare most = init.main_cause_in(step.interval);
  for (const Stall& stall : stalls) {
    if (stall.lost() > most.time) most = {stall.cause, stall.lost()};
  }
  if (policy::is_most(most.time, lateness)) return most.cause;
  for (const Segment& segment : step.segments) {
    for (const Segment::Share& share : segment.shares) {
      if (share.time > most.time) most = share;
    }
  }
  return policy::is_most(most.time, lateness) ? most.cause : Cause::Unknown;
}

}  // namespace

void Series::add(std::span<const Operation> operations, Unit step, const Context& context) {
  lanes_.insert(step.lane);
  if (step.place.stack != 0) place_ = step.place;
  step.place = place_.stack != 0 ? place_ : step.place;
  launches_ += step.launches;
  first_step_end_ = std::min(first_step_end_, step.interval.end);
  step.has_new_shapes = shapes_.size() < kMaxShapes && shapes_.insert(step.work.shapes).second;
  bounded_steps_ += step.has(Operation::kBoundsStep) ? 1 : 0;
  span_ = {std::min(span_.start, step.interval.start), std::max(span_.end, step.interval.end)};
  if (context.init.cold_time_in(step.interval) > 0) step.flags |= Operation::kCold;
  const std::span<const Operation> on_device =
      step.has(Operation::kUntimed) ? sampled_work_.lay_out(operations, step) : operations;
  step.replayed = replay_.next_step(on_device, context.longest_dispatch);
  if (!step.has(Operation::kCold)) {
    transfers_.add(operations, step);
    waits_.add(operations);
  }
  const bool is_timed =
      !step.has(Operation::kCold) && (!step.has(Operation::kUntimed) || step.has(Operation::kSampled));
  kernel_steps_ += is_timed ? 1 : 0;
  for (const Operation& one : on_device) {
    if (!one.has(Operation::kRunsKernels) || (!is_timed && one.place.stack == 0) ||
        (kernels_.size() >= kMaxKernels && !kernels_.contains(one.place.kernel)))
      continue;
    KernelTotal& total = kernels_[one.place.kernel];
    if (total.stack == 0) total.stack = one.place.stack;
    if (is_timed)
      total = {total.count + 1, total.time + one.work.run, total.error + one.sampled.error, total.stack};
  }
  waiting_segments_ += step.segments.size();
  waiting_.push_back(std::move(step));
  // A few large steps could all be stalled, and would be too few to show a shift.
  const size_t max_segments =
      waiting_.size() < 4 * policy::kShiftSteps ? kMaxSegmentsOfFewSteps : kMaxSegments;
  if (waiting_.size() < kMaxWaitingSteps && waiting_segments_ < max_segments) return;
  // Half stay, so that the last ones are never too few to tell what is usual.
  judge_first((waiting_.size() + 1) / 2, context);
}

void Series::judge_first(size_t count, const Context& context) {
  for (const Unit& one : std::span(waiting_).first(count)) waiting_segments_ -= one.segments.size();
  judge(std::span(waiting_).first(count), context);
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<ptrdiff_t>(count));
}

void Series::judge_older(const Context& context) {
  constexpr size_t kEnough = 8 * policy::kShiftSteps;
  if (waiting_.size() >= 2 * kEnough) judge_first(waiting_.size() - kEnough, context);
}

void Series::forget_before(Nanos time) {
  levels_.forget_before(time);
  // So that the loop that runs now becomes the main one.
  if (forgotten_before_ != 0) weight_ *= std::exp(-ratio(time - forgotten_before_, policy::kRecentPast));
  forgotten_before_ = time;
  waiting_.shrink_to_fit();
  odd_.shrink_to_fit();
}

void Series::flush(const Context& context) {
  if (!waiting_.empty()) judge(waiting_, context);
  waiting_.clear();
  waiting_segments_ = 0;
}

// From the second of the warm steps on, since programs often do their last set-up after one trial step.
void Series::find_warmup_end(std::span<const Unit> steps) {
  // Where new shapes keep coming, a shorter run of warm steps has to do.
  for (const size_t wanted : {policy::kSteadySteps, policy::kSteadySteps / 2}) {
    size_t streak = 0;
    for (size_t index = 0; index < steps.size() && index - streak < policy::kMaxWarmupSteps; ++index) {
      streak = steps[index].has(Operation::kCold) ? 0 : streak + 1;
      if (streak < wanted) continue;
      steady_since_ = steps[index + 2 - streak].interval.start;
      return;
    }
    if (count_ < 2 * policy::kSteadySteps) return;
  }
  // Initialisation that every step has is part of the loop.
  const bool is_always_cold =
      std::ranges::all_of(steps, [](const Unit& step) { return step.has(Operation::kCold); });
  if (count_ >= policy::kMaxWarmupSteps || is_always_cold) steady_since_ = steps.front().interval.end;
}

void Series::note_end(const Unit& step) {
  if (step.index % end_stride_ == 0) ends_[step.index] = step.interval.end;
  if (ends_.size() <= kMaxEnds) return;
  end_stride_ *= 2;
  std::erase_if(ends_, [this](const auto& entry) { return entry.first % end_stride_ != 0; });
}

void Series::judge(std::span<Unit> steps, const Context& context) {
  if (lanes_.size() > 1)
    std::ranges::stable_sort(steps, {}, [](const Unit& step) { return step.interval.end; });
  for (Unit& step : steps) {
    step.index = count_++;
    step.previous_start = std::exchange(latest_start_, step.interval.start);
    note_end(step);
  }
  peer_waits_.take(steps);
  if (steady_since_ == kLatestTime) find_warmup_end(steps);
  keep_usual_waits_from_gil(steps);
  for (Unit& step : steps) {
    if (step.has(Operation::kCold)) IdleRules::keep_initialisation(step, context.init.cold());
  }
  idle_.take_outside_waits(steps);
  const UsualCost usual_cost(steps);
  for (Unit& step : steps) {
    for (Segment& segment : step.segments) usual_cost.split(segment);
    idle_.take_usual_sleeps(step);
  }
  const auto usual = std::make_shared<const UsualStep>(UsualStep::of(steps));
  share_out_refills(steps, *usual);
  weight_ += static_cast<double>(usual->time.median) * static_cast<double>(steps.size());
  std::vector<const Unit*> steady;
  for (const Unit& step : steps) {
    if (step.has(Operation::kCold)) continue;
    steps_alike_ += step.has(Operation::kWaits) && usual->is_like(step) ? 1 : 0;
    recurring_.add(step);
    wakes_.add(step);
    if (!IdleRules::may_yet_be_idle(step)) steady.push_back(&step);
  }
  levels_.add(steady);
  for (Unit& step : steps) {
    if (step.has(Operation::kCold) || IdleRules::may_yet_be_idle(step) || may_have_stalls(step, *usual)) {
      odd_segments_ += step.segments.size() + 1;
      odd_.push_back({std::move(step), usual});
    } else {
      add_to_totals(step, {}, context);
    }
  }
}

bool Series::holds_many() const { return odd_segments_ >= kMaxSegments; }

std::vector<Stall> Series::take_stalls(const Context& context) {
  std::vector<Unit*> units;
  units.reserve(odd_.size());
  for (OddStep& step : odd_) units.push_back(&step.unit);
  IdleRules::take_frequent_pauses(units, span_.length());
  std::vector<Stall> all;
  for (OddStep& step : odd_) {
    if (context.init.stalls().covered(step.unit.interval) > 0) step.unit.flags |= Operation::kCold;
    std::vector<Stall> stalls = stalls_of(step.unit, step.usual.get(), context.init.stalls());
    add_to_totals(step.unit, stalls, context);
    std::ranges::move(stalls, std::back_inserter(all));
  }
  odd_.clear();
  odd_segments_ = 0;
  span_.start = span_.end;
  return all;
}

void Series::add_to_totals(const Unit& step, std::span<const Stall> stalls, const Context& context) {
  const bool is_warm = step.interval.start >= context.warm_since.value_or(steady_since_);
  const Budget budget = budget_of(step, context.init.stalls());
  totals_[is_warm ? 0 : step.has(Operation::kCold) ? 2 : 1].add(step, budget);
  // A profiler's trace may be too short for warm-up to end.
  const bool counts = is_warm || (is_named() && !context.warm_since && steady_since_ == kLatestTime);
  // Leaving out every step with a small stall would leave out mostly the long ones.
  Nanos stalled = 0;
  for (const Stall& stall : stalls) stalled += stall.lost();
  if (counts && ratio(stalled, step.time()) < policy::kAlike && !step.has(Operation::kCold))
    usual_steps_.add(step, budget);
  // A cold step of start-up would swamp the picture.
  if (is_warm || !step.has(Operation::kCold))
    over_time_.add({step.interval.end - step.time(), step.interval.end}, budget, step.gpu_busy());
  if (context.observer != nullptr) context.observer->add_step(key_, step, budget, is_warm);
  if (step.time() <= context.deadline) return;
  ++missed_;
  misses_.push_back({step.interval, step.time(),
                     cause_of_miss(step, stalls, context.init, step.time() - context.deadline)});
  if (misses_.size() > kMaxMisses) misses_.pop_front();
}

std::optional<Site> Series::site_of_costliest_kernel(const Definitions& definitions) const {
  std::tuple<bool, Nanos, StackId> best(false, 0, place_.stack);
  for (const auto& [name, total] : kernels_) {
    if (has_place(definitions.find_site(total.stack))) best = std::max(best, {true, total.time, total.stack});
  }
  return definitions.site(std::get<StackId>(best));
}

StepSummary Series::summary(const Definitions& definitions) const {
  StepSummary summary{.key = key_,
                      .source = source_,
                      .count = count_,
                      .missed = missed_,
                      .misses = {misses_.begin(), misses_.end()}};
  std::ranges::stable_sort(summary.misses, {}, [](const DeadlineMiss& miss) { return miss.step.start; });
  summary.series = std::make_shared<const std::vector<StepSeries::Bucket>>(over_time_.buckets());
  const auto* totals = std::ranges::find_if(totals_, [](const StepTotals& one) { return one.count() > 0; });
  if (totals != totals_.end()) totals->describe(summary, lanes_.size() == 1);
  usual_steps_.describe(summary, definitions);
  summary.ends = ends_;
  std::vector<std::pair<NameId, KernelTotal>> kernels(kernels_.begin(), kernels_.end());
  std::ranges::sort(kernels, std::greater(),
                    [](const auto& one) { return std::pair(one.second.time, one.first); });
  const auto steps = static_cast<Nanos>(kernel_steps_);
  for (const auto& [id, total] : kernels) {
    if (total.count == 0) continue;
    const std::string name = definitions.name(id);
    summary.operations[operation_of(name)] += total.time / steps;
    if (summary.kernels.size() < kMaxKernelsListed)
      summary.kernels.push_back(
          {name, ratio(static_cast<Nanos>(total.count), steps), total.time / steps, total.error / steps});
  }
  return summary;
}

}  // namespace coldtrace
