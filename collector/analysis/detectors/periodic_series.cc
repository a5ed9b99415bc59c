#include "collector/analysis/detectors/periodic_series.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/period.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxSeries = 8;

// Stalls [first, end), which one disturbance caused: a scheduler serves a preemptor in several slices.
struct Burst {
  size_t first;
  size_t end;
  Nanos largest;
  Nanos slack = 0;  // A stall this soon after its last would have been part of it.
};

struct Candidate {
  PeriodFit series;
  std::vector<Burst> bursts;  // what the series's beats point to
};

// Which stalls count as one: none, those in neighbouring steps, or all that are close for their length.
enum class Joining { None, Neighbours, Close };

std::vector<Burst> bursts_of(const std::vector<Stall>& stalls, Joining joining) {
  std::vector<Burst> bursts;
  Nanos reach = 0;
  for (size_t index = 0; index < stalls.size(); ++index) {
    const Stall& stall = stalls[index];
    const Stall& before = stalls[index > 0 ? index - 1 : 0];
    const Nanos slack = joining == Joining::Close        ? policy::kBurstReach * stall.lost()
                        : joining == Joining::Neighbours ? stall.typical
                                                         : 0;
    const bool is_close =
        stall.interval.start <= reach || stall.interval.start - slack <= before.interval.end;
    const bool is_neighbour = stall.step && before.step && *stall.step <= *before.step + 1;
    if (index > 0 &&
        (joining == Joining::Close ? is_close : joining == Joining::Neighbours && is_neighbour)) {
      bursts.back().end = index + 1;
      bursts.back().largest = std::max(bursts.back().largest, stall.lost());
    } else {
      bursts.push_back({index, index + 1, stall.lost()});
    }
    reach = std::max(reach, stall.interval.end + slack);
    bursts.back().slack = slack;
  }
  return bursts;
}

// Noise that happens to fall beside a burst is no part of it, and must not shift the beat.
bool belongs_to(const Stall& stall, const Burst& burst) {
  return stall.lost() >= burst.largest / policy::kFarAboveUsual;
}

const Stall& leader_of(const Burst& burst, const std::vector<Stall>& stalls) {
  size_t index = burst.first;
  while (!belongs_to(stalls[index], burst)) ++index;
  return stalls[index];
}

void search_both_ways(const std::vector<Stall>& stalls, const std::vector<Burst>& bursts, size_t fewest_beats,
                      std::optional<Candidate>& best) {
  const auto attempt = [&](const std::vector<Burst>& among, const std::vector<double>& points,
                           const PeriodSearch& search) {
    std::optional<PeriodFit> series = find_period(points, search);
    if (series && (!best || series->evidence > best->series.evidence))
      best = Candidate{std::move(*series), among};
  };
  const Stall& sample = leader_of(bursts[bursts.size() / 2], stalls);
  std::vector<double> times;
  std::vector<double> steps;
  std::vector<Burst> in_steps;
  double dead_time = 0;
  double dead_steps = 0;
  for (const Burst& burst : bursts) {
    const Stall& leader = leader_of(burst, stalls);
    const Stall& last = stalls[burst.end - 1];
    dead_time += static_cast<double>(last.interval.start + last.lost() + burst.slack - leader.interval.start);
    dead_steps +=
        ratio(burst.slack, std::max(leader.typical, policy::kBackToBack)) +
        (last.step > leader.step ? static_cast<double>(last.step.value_or(0) - leader.step.value_or(0)) : 0);
    times.push_back(
        std::max(static_cast<double>(leader.began - stalls.front().began), times.empty() ? 0 : times.back()));
    if (leader.step && leader.series == sample.series &&
        (steps.empty() || static_cast<double>(*leader.step) > steps.back())) {
      steps.push_back(static_cast<double>(*leader.step));
      in_steps.push_back(burst);
    }
  }
  attempt(bursts, times,
          {static_cast<double>(sample.typical), fewest_beats, dead_time / static_cast<double>(bursts.size()),
           !occurs_anywhere(sample.cause) || traits_of(sample.cause).has(CauseTraits::kOwnLine)});
  attempt(in_steps, steps, {1, fewest_beats, dead_steps / static_cast<double>(bursts.size())});
}

// Small spikes are plentiful and would drown large ones, so ever larger sizes get a search of their own.
std::optional<Candidate> search_by_size(const std::vector<Stall>& stalls, std::vector<Burst> bursts,
                                        size_t fewest_beats) {
  std::optional<Candidate> best;
  size_t searched = 0;
  for (Nanos floor = policy::kMinSegment; floor < kLatestTime; floor *= 3) {
    std::erase_if(bursts, [floor](const Burst& burst) { return burst.largest < floor; });
    if (bursts.empty()) break;
    if (std::exchange(searched, bursts.size()) == bursts.size()) continue;
    std::optional<Candidate> larger;
    search_both_ways(stalls, bursts, fewest_beats, larger);
    // The larger beats alone may fit more tightly, but they are the same series.
    if (larger &&
        (!best || (larger->series.evidence > best->series.evidence &&
                   std::abs(larger->series.period / best->series.period - 1) > policy::kSamePeriod)))
      best = std::move(larger);
  }
  return best;
}

std::optional<Candidate> best_candidate(const std::vector<Stall>& stalls) {
  if (stalls.empty()) return std::nullopt;
  std::vector<Burst> bursts = bursts_of(stalls, Joining::Close);
  if (bursts.size() == stalls.size())
    return search_by_size(stalls, bursts_of(stalls, Joining::None), policy::kMinSamples);
  std::optional<Candidate> merged = search_by_size(stalls, std::move(bursts), policy::kMinSamples);

  // A trouble that outlasts a step, or that the next step pays for, is one occurrence however soon the next
  // comes.
  if (bursts = bursts_of(stalls, Joining::Neighbours); bursts.size() < stalls.size()) {
    std::optional<Candidate> joined = search_by_size(stalls, std::move(bursts), policy::kMinSamples);
    const bool is_whole = joined && policy::is_most(joined->series.beats.size(), joined->bursts.size()) &&
                          stalls.front().cause != Cause::Preempted;
    if (is_whole && (!merged || joined->series.evidence > merged->series.evidence))
      merged = std::move(joined);
  }

  const Cause cause = stalls.front().cause;
  const bool sliced = cause == Cause::Preempted || cause == Cause::GpuShared || cause == Cause::Unknown;
  if (sliced && merged) return merged;
  std::optional<Candidate> single = search_by_size(stalls, bursts_of(stalls, Joining::None),
                                                   sliced ? policy::kMinSlices : policy::kMinSamples);
  if (!single || (merged && merged->series.evidence >= single->series.evidence)) return merged;
  const auto time_of = [&](const Beat& beat) {
    return stalls[single->bursts[beat.point].first].interval.start;
  };
  const std::vector<Beat>& beats = single->series.beats;
  return !sliced || time_of(beats.back()) - time_of(beats.front()) >= policy::kLastingShift ? single
                                                                                            : std::nullopt;
}

struct Fit {
  double period = 0;
  double jitter = 0;  // the upper quartile of the links' errors
};

Fit fit_of(const std::vector<double>& points, const std::vector<Beat>& beats) {
  std::vector<double> errors;
  const double period = (points.back() - points.front()) / static_cast<double>(beats.back().number);
  std::vector<double> links;
  for (size_t index = 1; index < points.size(); ++index) {
    links.push_back((points[index] - points[index - 1]) /
                    static_cast<double>(beats[index].number - beats[index - 1].number));
  }
  std::ranges::sort(links);
  const double middle = links[links.size() / 2];
  errors.reserve(links.size());
  for (const double context : links) errors.push_back(std::abs(context - middle));
  std::ranges::sort(errors);
  const double jitter = errors[errors.size() * 3 / 4];
  return {jitter == 0 ? middle : period, jitter};
}

// Gives the tighter of time and steps, or both where they cannot be told apart.
Period period_of(const Candidate& candidate, const std::vector<Stall>& stalls) {
  const std::vector<Beat>& beats = candidate.series.beats;
  const Stall& first = leader_of(candidate.bursts[beats.front().point], stalls);
  std::vector<double> times;
  std::vector<double> steps;
  for (const Beat& beat : beats) {
    const Stall& leader = leader_of(candidate.bursts[beat.point], stalls);
    times.push_back(static_cast<double>(leader.began - first.began));
    if (leader.step && leader.series == first.series) steps.push_back(static_cast<double>(*leader.step));
  }
  const Fit time = fit_of(times, beats);
  const Period in_time{static_cast<Nanos>(time.period), std::nullopt};
  if (steps.size() < beats.size()) return in_time;
  const Fit step = fit_of(steps, beats);
  const double step_length = time.period / step.period;
  // A counter in the program is exact. A timer looks exact too while it keeps within a step.
  // Where an occurrence slows several steps, its first is known only to within one.
  const bool is_blurred = std::ranges::any_of(beats, [&](const Beat& beat) {
    return candidate.bursts[beat.point].end > candidate.bursts[beat.point].first + policy::kMinRepeats;
  });
  if (step.jitter <= (is_blurred && first.cause != Cause::Preempted ? 1 : 0) && time.jitter < step_length)
    return {in_time.time, step.period};
  // Another task knows nothing of the steps, but they stop while it runs, and so can fit better by chance.
  const bool is_outside =
      first.cause == Cause::Preempted || first.cause == Cause::CpuQuota || first.cause == Cause::Interrupts;
  return (2 * step.jitter * step_length < time.jitter && (!is_outside || step.jitter < 1)) ||
                 step.period < policy::kShortestBeat
             ? Period{std::nullopt, step.period}
             : in_time;
}

bool same_beat(const Period& left, const Period& right) {
  const auto close = [](const auto& one, const auto& other) {
    return one && other &&
           std::abs(static_cast<double>(*one) / static_cast<double>(*other) - 1) < policy::kSamePeriod / 2;
  };
  return close(left.time, right.time) || close(left.steps, right.steps);
}

// The gap at which the points follow each other for most of their length, if there is one.
std::optional<double> prevailing_gap(std::vector<double> points) {
  std::ranges::sort(points);
  std::vector<double> gaps;
  for (size_t index = 1; index < points.size(); ++index) gaps.push_back(points[index] - points[index - 1]);
  if (gaps.empty()) return std::nullopt;
  std::ranges::sort(gaps);
  const double middle = gaps[gaps.size() / 2];
  double covered = 0;
  for (const double gap : gaps)
    covered += std::abs(gap - middle) <= 2 * policy::kSamePeriod * middle ? gap : 0;
  return covered > policy::kRegularShare * (points.back() - points.front()) ? std::optional(middle)
                                                                            : std::nullopt;
}

// A beat that slips now and then fits a multiple of its period best, and is found as found that interleave.
void undo_multiple(PeriodicSeries& series) {
  Period& period = series.period;
  std::vector<double> points;
  for (const Stall& stall : series.stalls) {
    if (!period.steps) points.push_back(static_cast<double>(stall.interval.start));
    if (period.steps && stall.step) points.push_back(static_cast<double>(*stall.step));
  }
  const double found = period.steps.value_or(static_cast<double>(period.time.value_or(0)));
  const std::optional<double> gap = prevailing_gap(std::move(points));
  if (!gap || *gap < policy::kShortestBeat || found < policy::kShortestBeat * *gap) return;
  if (period.steps) period.steps = gap;
  if (period.time) period.time = static_cast<Nanos>(static_cast<double>(*period.time) * *gap / found);
}

// A timer that the loop polls fires late if some other stall holds the loop up. Such an occurrence was due
// midway between its neighbours, provided that the loop was held up then.
void undo_delays(std::vector<Stall>& stalls) {
  std::vector<std::pair<Stall*, Nanos>> due;
  size_t held = 0;
  for (size_t index = 1; index + 1 < stalls.size(); ++index) {
    const Interval delay{std::max(stalls[index].previous_step_at, stalls[index - 1].unit.end),
                         stalls[index].began};
    if (delay.length() <= policy::kBurstReach * stalls[index].typical) continue;
    ++held;
    const Nanos middle = std::midpoint(stalls[index - 1].began, stalls[index + 1].began);
    if (delay.start <= middle && middle < delay.end) due.emplace_back(&stalls[index], middle);
  }
  // Moving many would make a beat out of random ones.
  if (policy::kMinRepeats * held > stalls.size()) return;
  for (const auto& [stall, time] : due) stall->began = time;
}

}  // namespace

std::vector<PeriodicSeries> take_periodic_series(std::vector<Stall>& stalls) {
  undo_delays(stalls);
  std::vector<PeriodicSeries> found;
  for (size_t round = 0; round < kMaxSeries; ++round) {
    const std::optional<Candidate> candidate = best_candidate(stalls);
    if (!candidate) break;
    // A beat that paused and came back, or strikes twice each time, is still one finding.
    const Period period = period_of(*candidate, stalls);
    // A beat of one step is the loop's own pace.
    const Stall& sample = leader_of(candidate->bursts[candidate->series.beats.back().point], stalls);
    if (period.steps ? *period.steps < policy::kShortestBeat
                     : sample.may_be_device && policy::is_nearly_all(sample.time, period.time.value_or(0)))
      break;
    auto series = std::ranges::find_if(
        found, [&](const PeriodicSeries& other) { return same_beat(other.period, period); });
    if (series == found.end()) series = found.insert(series, {period, {}});

    std::vector<bool> taken(stalls.size());
    for (const Beat& beat : candidate->series.beats) {
      const Burst& burst = candidate->bursts[beat.point];
      for (size_t index = burst.first; index < burst.end; ++index)
        taken[index] = belongs_to(stalls[index], burst);
    }
    std::vector<Stall> rest;
    for (size_t index = 0; index < stalls.size(); ++index)
      (taken[index] ? series->stalls : rest).push_back(stalls[index]);
    stalls = std::move(rest);
  }
  std::ranges::for_each(found, undo_multiple);
  return found;
}

}  // namespace coldtrace
