#include "collector/view/places.h"

namespace coldtrace {
namespace {

// Beyond these, each window would get too few slices to be of use.
constexpr size_t kMaxFindingWindows = 40;
constexpr size_t kMaxProcessWindows = 64;

const StepSummary* loop_of(const ProcessSummary& process, Key series) {
  if (process.steps && process.steps->key == series) return &*process.steps;
  const auto other = std::ranges::find(process.other_series, series, &StepSummary::key);
  return other != process.other_series.end() ? &*other : nullptr;
}

FindingPlace place_in_loop(const Finding& finding, const ProcessSummary& process) {
  if (const auto* hang = std::get_if<Hang>(&finding.detail);
      hang != nullptr && hang->unit.interval.length() > 0)
    return {.moment = hang->unit.interval};
  FindingPlace place{.moment = finding.moment()};
  const auto* spike = std::get_if<Spike>(&finding.detail);
  const bool is_in_steps = spike != nullptr
                               ? spike->in_steps
                               : finding.after_warmup && !std::holds_alternative<Hang>(finding.detail);
  if (!is_in_steps || !process.steps) return place;
  place.kind = FindingPlace::Kind::Step;
  place.series = spike != nullptr ? spike->series : process.steps->key;
  const StepSummary* loop = loop_of(process, place.series);
  if (loop == nullptr) return place;
  const std::optional<Interval> usual =
      step_like(*loop, spike != nullptr ? finding.typical.value_or(loop->p50) : loop->p50);
  // These two are troubles of the usual step itself.
  if (std::holds_alternative<Bottleneck>(finding.detail) ||
      std::holds_alternative<HiddenSync>(finding.detail)) {
    if (std::holds_alternative<Bottleneck>(finding.detail))
      place.moment = step_like(*loop, loop->mean()).value_or(place.moment);
  } else {
    place.usual = usual;
  }
  return place;
}

Interval widened(Interval interval, Nanos by) {
  by = std::max({by, interval.length() / 4, 20 * kMicrosecond});
  return {interval.start - by, interval.end + by};
}

std::vector<Interval> notable_times(const ProcessSummary& process) {
  std::vector<Interval> times;
  if (process.requests) {
    for (const RequestSummary::Request& request : process.requests->slowest)
      times.push_back(widened(request.interval, 0));
  }
  if (!process.steps) return times;
  const StepSummary& steps = *process.steps;
  if (const std::optional<Interval> usual = step_like(steps, steps.p50))
    times.push_back(widened(*usual, steps.p50));
  const auto worst = std::ranges::find(*steps.series, steps.worst, &StepSeries::Bucket::longest);
  if (worst != steps.series->end())
    times.push_back(widened({worst->longest_at, worst->longest_at + worst->longest}, steps.p50));
  return times;
}

// A click on a group of steps opens its worst one. So as many of those as fit get a window, the slowest
// first.
void add_worst_steps(const Report& report, size_t room,
                     std::vector<std::vector<SlicePool::Window>>& windows) {
  std::vector<std::tuple<double, size_t, const StepSeries::Bucket*>> steps;
  for (size_t process = 0; process < report.processes.size(); ++process) {
    const std::optional<StepSummary>& loop = report.processes[process].steps;
    if (!loop) continue;
    for (const StepSeries::Bucket& bucket : *loop->series)
      steps.emplace_back(ratio(bucket.longest, loop->p50), process, &bucket);
  }
  std::ranges::stable_sort(steps, std::greater(), [](const auto& step) { return std::get<double>(step); });
  for (const auto& [slowdown, index, bucket] : steps) {
    const ProcessSummary& process = report.processes[index];
    // The margins of a slow step hold whole steps.
    const double steps_in_window = 1 + std::min(slowdown / 2, 8.0);
    const auto slices = static_cast<size_t>(steps_in_window * static_cast<double>(process.events) /
                                            static_cast<double>(process.steps->count)) +
                        16;
    if (slices > room) break;
    room -= slices;
    windows[index].push_back(
        {widened({bucket->longest_at, bucket->longest_at + bucket->longest}, 0), 2 * slices});
  }
}

}  // namespace

std::optional<Interval> step_like(const StepSummary& steps, Nanos time) {
  const auto best = std::ranges::min_element(*steps.series, {}, [&](const StepSeries::Bucket& bucket) {
    const Nanos distance = std::abs(bucket.sample.length() - time);
    return std::tuple(distance / (time / 50 + 1), bucket.longest > 2 * time, distance);
  });
  return best != steps.series->end() ? std::optional(best->sample) : std::nullopt;
}

std::vector<FindingPlace> places_of_findings(const AnalysedTraces& traces, size_t max_findings) {
  const Report& report = traces.report;
  const std::map<size_t, LaunchExamples> examples = find_launch_examples(traces, max_findings);
  std::vector<FindingPlace> places;
  for (size_t index = 0; index < std::min(report.findings.size(), max_findings); ++index) {
    const Finding& finding = report.findings[index];
    const auto found = examples.find(index);
    const LaunchExamples launches = found != examples.end() ? found->second : LaunchExamples();
    if (launches.misaligned) {
      places.push_back({FindingPlace::Kind::Kernel, *launches.misaligned, 0, launches.aligned});
    } else if (std::holds_alternative<Misaligned>(finding.detail)) {
      places.push_back({.moment = finding.moment()});
    } else {
      places.push_back(place_in_loop(finding, report.processes[finding.process]));
    }
  }
  return places;
}

std::vector<std::vector<SlicePool::Window>> windows_of(const Report& report,
                                                       const std::vector<FindingPlace>& places,
                                                       const std::vector<TimeAxis>& axes,
                                                       std::optional<Interval> range, size_t room) {
  std::vector<std::pair<size_t, Interval>> times;
  for (size_t index = 0; index < std::min(places.size(), kMaxFindingWindows); ++index) {
    const Finding& finding = report.findings[index];
    const FindingPlace& place = places[index];
    const ProcessSummary& process = report.processes[finding.process];
    const Nanos step = process.steps ? process.steps->p50 : 0;
    const Nanos rest_of_step = place.kind == FindingPlace::Kind::Step
                                   ? std::max<Nanos>(finding.worst - place.moment.length(), 0)
                                   : 0;
    times.emplace_back(finding.process, widened(place.moment, rest_of_step + 2 * step));
    if (place.usual) times.emplace_back(finding.process, widened(*place.usual, place.usual->length()));
  }
  for (size_t process = 0; process < std::min(report.processes.size(), kMaxProcessWindows); ++process) {
    for (const Interval& time : notable_times(report.processes[process])) times.emplace_back(process, time);
  }

  std::vector<std::vector<SlicePool::Window>> windows(report.processes.size());
  const size_t for_times = range ? room / 10 : room * 2 / 5;
  for (const auto& [process, time] : times) windows[process].push_back({time, for_times / times.size()});
  if (!range) add_worst_steps(report, room * 2 / 3, windows);
  for (size_t process = 0; range && process < windows.size(); ++process)
    windows[process].push_back({axes[process].to_own(*range), (room - for_times) / windows.size()});
  return windows;
}

}  // namespace coldtrace
