// Any gap between nearby points is a candidate period. For each, dynamic programming finds the best
// chain of points that lie a whole number of periods apart, scoring each link by how much likelier
// it is under a beat than under random arrivals. Links, not a fixed grid, because a preemptor that
// sleeps and then works drifts in phase.
#include "collector/analysis/stats/period.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kSample = 96;     // points searched at a time
constexpr size_t kNeighbours = 5;  // a period spans at most this many points
constexpr long kLongestLink = 5;   // in periods

struct Scoring {
  double period;
  double tolerance;
  double hit;
  double miss;

  Scoring(double period, double share, double rate, double grain)
      : period(period), tolerance(share * period) {
    const double by_chance =
        std::min(-std::expm1(-rate * std::max(2 * tolerance, grain)), policy::kPeriodHitRate);
    hit = std::log(policy::kPeriodHitRate / by_chance);
    miss = std::log((1 - policy::kPeriodHitRate) / (1 - by_chance));
  }

  double of_link(long periods) const { return hit + static_cast<double>(periods - 1) * miss; }
};

double rate_of(std::span<const double> points, const PeriodSearch& search) {
  const double mean_gap = (points.back() - points.front()) / static_cast<double>(points.size() - 1);
  return 1 / std::max(mean_gap - search.dead_time, policy::kPeriodTolerances.front() * mean_gap);
}

struct Pair {
  double distance;
  size_t start;
  size_t end;
};

std::vector<Pair> longest_first(std::span<const double> points) {
  std::vector<Pair> pairs;
  for (size_t end = 1; end < points.size(); ++end) {
    for (size_t start = 0; start < end; ++start) pairs.push_back({points[end] - points[start], start, end});
  }
  std::ranges::stable_sort(pairs, std::greater(), &Pair::distance);
  return pairs;
}

// For each point, the links that end in it, longest first. A link's `number` is its length in periods.
using Links = std::array<std::vector<Beat>, kSample>;

// Returns how many there are.
size_t find_links(std::span<const Pair> pairs, const Scoring& scoring, Links& links) {
  for (std::vector<Beat>& ending : links) ending.clear();
  size_t count = 0;
  for (long periods = kLongestLink; periods > 0; --periods) {
    const double exact = static_cast<double>(periods) * scoring.period;
    for (auto pair =
             std::ranges::lower_bound(pairs, exact + scoring.tolerance, std::greater(), &Pair::distance);
         pair != pairs.end() && pair->distance >= exact - scoring.tolerance; ++pair, ++count)
      links[pair->end].push_back({pair->start, periods});
  }
  return count;
}

std::vector<Beat> best_chain(const Links& links, const Scoring& scoring) {
  std::array<double, kSample> score{};
  std::array<Beat, kSample> previous{};  // `number` is 0 at a chain's start
  size_t best = 0;
  for (size_t end = 1; end < kSample; ++end) {
    // Of links that score alike, the shortest wins.
    for (auto link = links[end].rbegin(); link != links[end].rend(); ++link) {
      if (const double total = score[link->point] + scoring.of_link(link->number); total > score[end]) {
        score[end] = total;
        previous[end] = *link;
      }
    }
    if (score[end] > score[best]) best = end;
  }
  std::vector<Beat> chain = {{best, 0}};
  while (previous[chain.back().point].number != 0) {
    const Beat link = previous[chain.back().point];
    chain.push_back({link.point, chain.back().number - link.number});
  }
  std::ranges::reverse(chain);
  return chain;
}

std::optional<PeriodFit> search_sample(std::span<const double> points, const PeriodSearch& search) {
  // Points that follow each other as soon as they can are a run, and have no period.
  const double shortest = search.dead_time > search.grain
                              ? search.dead_time + policy::kMinSamples * search.grain
                              : 1.5 * search.grain;
  std::vector<double> candidates;
  for (size_t start = 0; start < points.size(); ++start) {
    for (size_t end = start + 1; end < std::min(start + kNeighbours + 1, points.size()); ++end) {
      if (const double gap = points[end] - points[start]; gap > shortest) candidates.push_back(gap);
    }
  }
  const double allowance =
      std::log(static_cast<double>(candidates.size() * policy::kPeriodTolerances.size())) +
      policy::kPeriodMargin;
  std::ranges::sort(candidates);
  const auto fewest = std::max(
      search.fewest_beats, static_cast<size_t>(policy::kMinCauseShare * static_cast<double>(points.size())));

  const std::vector<Pair> pairs = longest_first(points);
  Links links;
  std::optional<PeriodFit> best;
  constexpr size_t kFixed = policy::kPeriodTolerances.size();
  for (size_t round = 0; round < kFixed + (search.may_be_polled ? 1 : 0); ++round) {
    double last_tried = 0;
    for (const double period : candidates) {
      const double fixed = policy::kPeriodTolerances[std::min(round, kFixed - 1)];
      const double share = round < kFixed ? fixed : search.grain / period;
      if (period < last_tried * (1 + fixed / 8) || share < fixed || policy::kMinRepeats * share > 1) continue;
      last_tried = period;
      const Scoring scoring(period, share, rate_of(points, search), search.grain);
      if (find_links(pairs, scoring, links) + 1 < fewest) continue;
      std::vector<Beat> chain = best_chain(links, scoring);
      if (chain.size() < fewest) continue;
      // Where points crowd together, chains come cheap, so the final score uses the rate there.
      const auto stretch = points.subspan(chain.front().point, chain.back().point - chain.front().point + 1);
      const Scoring local(period, share, std::max(rate_of(points, search), rate_of(stretch, search)),
                          search.grain);
      // If every point is on the beat, no other candidate had a chance to fit.
      const bool has_all = chain.size() == points.size() &&
                           chain.back().number - chain.front().number + 1 == std::ssize(chain);
      double evidence =
          -local.hit - allowance +
          (has_all ? std::log(static_cast<double>(candidates.size())) : 0);  // One link fits by construction.
      for (size_t index = 1; index < chain.size(); ++index)
        evidence += local.of_link(chain[index].number - chain[index - 1].number);
      if (evidence > (best ? best->evidence : 0)) best = PeriodFit{period, evidence, std::move(chain), share};
    }
  }
  return best;
}

void refit(std::span<const double> points, PeriodFit& train) {
  const Beat first = train.beats.front();
  const Beat last = train.beats.back();
  train.period = (points[last.point] - points[first.point]) / static_cast<double>(last.number - first.number);
}

// The point nearest to `expected`, if it is within the widest tolerance or the fit's own.
std::optional<size_t> point_near(std::span<const double> points, double expected, const PeriodFit& fit) {
  auto nearest = std::ranges::lower_bound(points, expected);
  if (nearest == points.end() ||
      (nearest != points.begin() && expected - *std::prev(nearest) < *nearest - expected))
    --nearest;
  if (std::abs(*nearest - expected) > std::max(policy::kPeriodTolerances.back(), fit.jitter) * fit.period)
    return std::nullopt;
  return nearest - points.begin();
}

// Appends the beats that follow `from` in `direction`, until they die out or reach `stop`.
void follow(std::span<const double> points, Beat from, long direction, std::optional<long> stop,
            PeriodFit& fit) {
  for (long number = from.number + direction;
       number != stop && std::abs(number - from.number) <= 2 * kLongestLink; number += direction) {
    const double expected = points[from.point] + static_cast<double>(number - from.number) * fit.period;
    if (const std::optional<size_t> point = point_near(points, expected, fit)) {
      from = {*point, number};
      fit.beats.push_back(from);
    }
  }
}

// Takes in the beats outside the sample, and those that were a little too far off for the chain.
void extend(std::span<const double> points, PeriodFit& train) {
  refit(points, train);
  const std::vector<Beat> chain = train.beats;
  follow(points, chain.front(), -1, std::nullopt, train);
  for (size_t index = 0; index < chain.size(); ++index) {
    follow(points, chain[index], 1,
           index + 1 < chain.size() ? std::optional(chain[index + 1].number) : std::nullopt, train);
  }
  std::ranges::sort(train.beats, {}, &Beat::number);
  const long first = train.beats.front().number;
  for (Beat& beat : train.beats) beat.number -= first;
  refit(points, train);
}

}  // namespace

std::optional<PeriodFit> find_period(std::span<const double> points, const PeriodSearch& search) {
  if (points.size() < search.fewest_beats) return std::nullopt;
  const size_t size = std::min(points.size(), kSample);
  const size_t spare = points.size() - size;
  std::optional<PeriodFit> best;
  for (const size_t offset : {size_t{0}, spare / 2, spare}) {
    const auto sample = points.subspan(offset, size);
    std::optional<PeriodFit> train =
        sample.back() > sample.front() ? search_sample(sample, search) : std::nullopt;
    if (train && (!best || train->evidence > best->evidence)) {
      for (Beat& beat : train->beats) beat.point += offset;
      best = std::move(train);
    }
    if (spare == 0) break;
  }
  if (best) extend(points, *best);
  return best;
}

}  // namespace coldtrace
