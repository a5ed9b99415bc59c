#include "collector/analysis/job/verdict.h"

#include <cmath>
#include <ranges>

#include "collector/analysis/stats/estimate.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

using Measure = Verdict::Measure;
using Obstacle = Verdict::Obstacle;

struct Side {
  const Report& report;
  const Runs& runs;

  std::vector<const StepSummary*> units() const {
    std::vector<const StepSummary*> all;
    for (const ProcessSummary* run : runs) {
      const StepSummary* own = report.units_of(*run);
      if (own != nullptr && own->total > 0) all.push_back(own);
    }
    return all;
  }
};

std::string program_of(const ProcessSummary& process) {
  return process.info.fact("program") + " " + process.info.fact("script");
}

double run_noise_of(const StepSummary& units) {
  const Nanos on_gpu = units.budget[static_cast<size_t>(Category::Gpu)];
  return std::lerp(policy::kHostRunNoise, policy::kGpuRunNoise, ratio(on_gpu, units.total));
}

Estimate estimate_of(Measure measure, const Side& side) {
  std::vector<RunSample> samples;
  if (measure == Measure::Startup) {
    for (const ProcessSummary* run : side.runs)
      samples.push_back({static_cast<double>(run->time.startup), 0, policy::kStartupRunNoise});
    return Estimate::of(samples);
  }
  for (const StepSummary* units : side.units()) {
    const BatchErrors errors = batch_errors(*units->series);
    const double tail =
        std::log(ratio(units->p99_range.end + 1, units->p99_range.start + 1)) / (2 * policy::kConfidence);
    const auto sample = [&]() -> RunSample {
      switch (measure) {
        case Measure::Mean:
          return {static_cast<double>(units->mean()), errors.of_time, run_noise_of(*units)};
        case Measure::Median:
          return {static_cast<double>(units->p50), errors.of_usual_time, run_noise_of(*units)};
        case Measure::Tail:
          return {static_cast<double>(units->p99), tail, policy::kTailRunNoise};
        default:
          return {units->per_second(), errors.of_pace, run_noise_of(*units)};
      }
    };
    samples.push_back(sample());
  }
  return Estimate::of(samples);
}

// As a factor, for the ratio of two figures with these errors. std::hypot would need glibc 2.35.
double margin_of(double one, double other) {
  return std::exp(policy::kConfidence * std::sqrt(one * one + other * other));
}

Verdict::Difference difference_in(Measure measure, const Side& before, const Side& after) {
  const Estimate was = estimate_of(measure, before);
  const Estimate is = estimate_of(measure, after);
  const double margin = margin_of(was.error, is.error);
  Verdict::Difference difference{measure, was.value, is.value, is.value / was.value / margin,
                                 is.value / was.value * margin};
  if (difference.low > 1 || difference.high < 1) {
    difference.trend = difference.slowdown() > 1 ? Trend::Slower : Trend::Faster;
  } else {
    // To be the same, the steps of each run must pin its figure down, and the two figures must be close.
    const double within = margin_of(was.error_within, is.error_within);
    const double apart = std::max(difference.ratio(), 1 / difference.ratio());
    difference.trend = std::max(within, apart) < policy::kSeriousSlowdown ? Trend::Same : Trend::Unclear;
  }
  return difference;
}

// A fix may rename a program, or change many of its kernels, but hardly both.
bool is_other_program(const ProcessSummary& before, const ProcessSummary& after) {
  const size_t fewest = std::min(before.kernel_names.size(), after.kernel_names.size());
  const auto common = std::ranges::count_if(before.kernel_names,
                                            [&](size_t name) { return after.kernel_names.contains(name); });
  if (fewest == 0) return false;
  // Another profiler's trace does not say which script Python ran.
  const auto is_nameless = [](const ProcessInfo& info) {
    return info.runs_python() && info.fact("script").empty();
  };
  if (is_nameless(before.info) || is_nameless(after.info)) return !policy::is_most(common, fewest);
  return program_of(before) == program_of(after) ? common == 0 : !policy::is_nearly_all(common, fewest);
}

// The sign is that a step of one run holds each kernel of the other's several times over, and nothing else.
bool has_other_units(const StepSummary& before, const StepSummary& after) {
  if ((before.source == StepSource::Waits) != (after.source == StepSource::Waits)) return true;
  if (before.source == StepSource::Marker && after.source == StepSource::Marker) return false;
  // A run that ended early may have had only a loop of its set-up, with none of the other's kernels.
  const auto is_in_after = [&](const StepSummary::Kernel& one) {
    return std::ranges::count(after.kernels, one.name, &StepSummary::Kernel::name) > 0;
  };
  if (std::min(before.count, after.count) < policy::kShiftSteps &&
      std::max(before.count, after.count) >= policy::kShiftSteps && !before.kernels.empty() &&
      std::ranges::none_of(before.kernels, is_in_after))
    return true;
  const auto multiplied = std::ranges::count_if(before.kernels, [&](const StepSummary::Kernel& kernel) {
    const auto same = std::ranges::find(after.kernels, kernel.name, &StepSummary::Kernel::name);
    if (same == after.kernels.end() || kernel.name.empty()) return false;
    const auto [less, more] = std::minmax({ratio(same->time, kernel.time), same->count / kernel.count});
    return less >= policy::kShortestBeat || more <= 1 / policy::kShortestBeat;
  });
  return policy::is_nearly_all(multiplied, before.kernels.size());
}

std::vector<Verdict::CategoryChange> category_changes(const Side& before, const Side& after) {
  const auto mean_of = [](const Side& side, size_t category) {
    const std::vector<const StepSummary*> all = side.units();
    Nanos sum = 0;
    for (const StepSummary* units : all) sum += units->budget[category] / static_cast<Nanos>(units->timed);
    return sum / std::ssize(all);
  };
  std::vector<Verdict::CategoryChange> changes;
  for (size_t category = 0; category < kCategoryNames.size(); ++category) {
    const Verdict::CategoryChange change{static_cast<Category>(category), mean_of(before, category),
                                         mean_of(after, category)};
    if (change.before != 0 || change.after != 0) changes.push_back(change);
  }
  std::ranges::stable_sort(changes, std::greater(),
                           [](const auto& one) { return std::abs(one.after - one.before); });
  return changes;
}

bool is_change(const Verdict::Difference& difference) {
  return difference.trend == Trend::Faster || difference.trend == Trend::Slower;
}

// The mean decides. Throughput comes next, since it counts the time that was taken for idle, and then the
// median and the tail.
void decide(Verdict& verdict, bool start_counts) {
  const auto in = [&](Measure measure) {
    return std::ranges::find(verdict.differences, measure, &Verdict::Difference::measure);
  };
  const auto end = verdict.differences.end();
  verdict.deciding = verdict.differences.front();
  for (const Measure measure :
       {Measure::Startup, Measure::Tail, Measure::Median, Measure::Throughput, Measure::Mean}) {
    if (in(measure) != end && is_change(*in(measure)) && (measure != Measure::Startup || start_counts))
      verdict.deciding = *in(measure);
  }
  verdict.trend = verdict.deciding->trend;
  if (const auto pace = in(Measure::Throughput);
      pace != end && is_change(*pace) && pace->trend != verdict.trend) {
    verdict.trend = Trend::Unclear;
    verdict.obstacle = Obstacle::Conflict;
  }
}

// A run that died while it was setting itself up has the steps of some other loop, such as one that fills
// weights.
bool stopped_in_warmup(const ProcessSummary* run) {
  return !run->warm_since && run->state != ProcessState::Exited;
}

Obstacle obstacle_between(const Side& before, const Side& after) {
  if (std::ranges::any_of(before.runs, stopped_in_warmup) !=
      std::ranges::any_of(after.runs, stopped_in_warmup))
    return Obstacle::NeverWarm;
  if (is_other_program(*before.runs.front(), *after.runs.front())) return Obstacle::OtherProgram;
  const std::vector<const StepSummary*> was = before.units();
  const std::vector<const StepSummary*> is = after.units();
  if (was.empty() != is.empty()) return Obstacle::NoUnits;
  return !was.empty() && has_other_units(*was.front(), *is.front()) ? Obstacle::OtherUnits : Obstacle::None;
}

Verdict verdict_on_rank(const Side& before, const Side& after, Nanos explained) {
  Verdict verdict{.runs = {before.runs.size(), after.runs.size()}};
  const bool has_units = !before.units().empty();
  verdict.obstacle = obstacle_between(before, after);
  if (!verdict.is_comparable()) return verdict;
  if (has_units) {
    for (const Measure measure : {Measure::Mean, Measure::Tail, Measure::Throughput})
      verdict.differences.push_back(difference_in(measure, before, after));
    // One long stall in each run, such as a checkpoint, blurs the mean however much the other steps have
    // changed.
    const Verdict::Difference mean = verdict.differences.front();
    const Verdict::Difference median = difference_in(Measure::Median, before, after);
    if (!is_change(mean) && is_change(median) &&
        policy::is_most((mean.after - mean.before) / (median.after - median.before), 1))
      verdict.differences.push_back(median);
    verdict.categories = category_changes(before, after);
  }
  const Verdict::Difference& start =
      verdict.differences.emplace_back(difference_in(Measure::Startup, before, after));
  decide(verdict,
         !has_units || policy::is_most(static_cast<double>(explained) / (start.after - start.before), 1));
  return verdict;
}

}  // namespace

std::map<std::string, Runs> main_runs(const Report& report) {
  const auto work_of = [](const ProcessSummary& one) {
    return std::pair(one.launches + one.graph_launches, one.calls);
  };
  const ProcessSummary& busiest = *std::ranges::max_element(report.processes, {}, work_of);
  std::map<std::string, Runs> runs;
  for (const ProcessSummary& process : report.processes) {
    const bool is_helper = (report.units_of(process) == nullptr && report.units_of(busiest) != nullptr) ||
                           (work_of(process).first == 0 && work_of(busiest).first > 0);
    if (program_of(process) == program_of(busiest) && !is_helper)
      runs[process.info.rank()].push_back(&process);
  }
  return runs;
}

// A job is as slow as its slowest rank.
Verdict verdict_on(const Report& before, const Report& after, Nanos explained) {
  const auto has_calls = [](const Report& report) {
    return std::ranges::any_of(report.processes, [](const ProcessSummary& one) { return one.calls > 0; });
  };
  if (!has_calls(before) || !has_calls(after)) return {.obstacle = Obstacle::NoCalls};
  const std::map<std::string, Runs> later = main_runs(after);
  const std::map<std::string, Runs> earlier = main_runs(before);
  if (earlier.size() + later.size() > 2 &&
      !std::ranges::equal(earlier | std::views::keys, later | std::views::keys))
    return {.obstacle = Obstacle::OtherRanks};
  std::optional<Verdict> worst;
  for (const auto& [rank, runs] : earlier) {
    const auto same = later.size() > 1 ? later.find(rank) : later.begin();
    Verdict verdict = verdict_on_rank({before, runs}, {after, same->second}, explained);
    const auto badness = [](const Verdict& one) {
      return std::tuple(one.trend == Trend::Slower, !one.is_comparable(), one.trend == Trend::Unclear,
                        one.deciding ? one.deciding->slowdown() : 0);
    };
    if (!worst || badness(verdict) > badness(*worst)) worst = std::move(verdict);
  }
  return *worst;
}

}  // namespace coldtrace
