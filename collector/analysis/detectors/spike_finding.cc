#include "collector/analysis/detectors/spike_finding.h"

#include "collector/analysis/model/time_by_cause.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

// Of the stalls for which `value_of` has an answer, the worst of those that agree on the costliest one.
const Stall* elect(const std::vector<Stall>& stalls, auto value_of) {
  using Value = typename decltype(value_of(stalls.front()))::value_type;
  std::map<Value, std::pair<double, const Stall*>> votes;
  for (const Stall& stall : stalls) {
    const std::optional<Value> value = value_of(stall);
    if (!value) continue;
    auto& [lost, worst] = votes[*value];
    lost += static_cast<double>(stall.lost());
    if (worst == nullptr || stall.lost() > worst->lost()) worst = &stall;
  }
  if (votes.empty()) return nullptr;
  return std::ranges::max_element(votes, {}, [](const auto& entry) { return entry.second.first; })
      ->second.second;
}

// The place where most of the time went, among those with a known site if there are any.
Place main_place(const std::vector<Stall>& stalls, const Definitions& definitions) {
  const Stall* placed = elect(stalls, [&](const Stall& stall) {
    return definitions.site(stall.place.stack) ? std::optional(stall.place) : std::nullopt;
  });
  if (placed == nullptr)
    placed = elect(stalls, [](const Stall& stall) { return std::optional(stall.place); });
  return placed->place;
}

// A cache that was emptied in one step is refilled in the next, which is not where the trouble lies.
std::vector<Stall> without_refills(const std::vector<Stall>& stalls) {
  std::vector<Stall> first;
  for (size_t index = 0; index < stalls.size(); ++index) {
    const bool follows = index > 0 && stalls[index].cause == Cause::Allocation &&
                         stalls[index].unit.start <= stalls[index - 1].unit.end &&
                         stalls[index].series == stalls[index - 1].series;
    if (!follows) first.push_back(stalls[index]);
  }
  return first;
}

Evidence pool_evidence(const std::vector<Stall>& stalls, const Definitions& definitions) {
  const auto most = [&](auto value_of) {
    const Stall* chosen = elect(stalls, [&](const Stall& stall) { return value_of(stall.evidence); });
    return chosen != nullptr ? chosen->evidence : Evidence{};
  };
  const auto unless_zero = [](auto value) {
    return value != decltype(value){} ? std::optional(value) : std::nullopt;
  };
  Evidence observed = std::ranges::max_element(stalls, {}, &Stall::lost)->evidence;
  // A preemptor that runs from a timer may be a new process each time.
  const Evidence preemptor = most(
      [&](const Evidence& one) { return one.preemptor ? std::optional(one.preemptor->name) : std::nullopt; });
  if (preemptor.preemptor) {
    observed.preemptor = preemptor.preemptor;
    observed.cpu = preemptor.cpu;
  }
  observed.placement = most([&](const Evidence& one) {
                         return one.placement
                                    ? unless_zero(one.placement->has_spare * (one.placement->spare + 1))
                                    : std::nullopt;
                       }).placement;
  if (!observed.placement)
    observed.placement = most([&](const Evidence& one) {
                           return one.placement ? std::optional(one.placement->allowed) : std::nullopt;
                         }).placement;
  observed.child = most([&](const Evidence& one) { return unless_zero(one.child); }).child;
  observed.wait = most([&](const Evidence& one) { return unless_zero(one.wait); }).wait;
  observed.where = most([&](const Evidence& one) {
                     const std::optional<Site> site = definitions.site(one.where);
                     return site ? std::optional(site->function + site->file) : std::nullopt;
                   }).where;
  if (observed.where == 0)
    observed.where = most([&](const Evidence& one) { return unless_zero(one.where); }).where;
  if (const Evidence other = most([&](const Evidence& one) { return unless_zero(one.other_stack); });
      other.other_api == observed.other_api)
    observed.other_stack = other.other_stack;
  return observed;
}

std::vector<Interval> worst_moments(std::vector<Stall> stalls) {
  constexpr size_t kMaxMoments = 64;
  std::ranges::stable_sort(stalls, std::greater(), &Stall::lost);
  std::vector<Interval> moments;
  for (size_t index = 0; index < std::min(stalls.size(), kMaxMoments); ++index)
    moments.push_back(policy::is_most(stalls[index].interval.length(), stalls[index].lost())
                          ? stalls[index].interval
                          : stalls[index].unit);
  return moments;
}

std::shared_ptr<const std::vector<Spike::Occurrence>> occurrences_of(const std::vector<Stall>& stalls) {
  auto occurrences = std::make_shared<std::vector<Spike::Occurrence>>();
  for (const Stall& stall : stalls) occurrences->push_back({stall.interval, stall.time, stall.step});
  std::ranges::sort(*occurrences, {}, [](const Spike::Occurrence& one) { return one.stall.start; });
  return occurrences;
}

}  // namespace

NamedEvidence named(const Evidence& observed, const Definitions& definitions) {
  NamedEvidence evidence{observed};
  if (observed.preemptor) evidence.preemptor_name = definitions.name(observed.preemptor->name);
  if (observed.placement) evidence.allowed_cpus = definitions.name(observed.placement->allowed);
  evidence.where = definitions.site(observed.where);
  if (const Site* site = definitions.find_site(observed.where); site != nullptr && !site->via.empty())
    evidence.library = site->via.front();
  evidence.child = definitions.name(observed.child);
  evidence.other_api = definitions.call_name(observed.other_api, observed.other_stack);
  evidence.other_site = definitions.site(observed.other_stack);
  return evidence;
}

Finding spike_finding(const std::vector<Stall>& stalls, std::optional<Period> period,
                      const DetectorContext& context) {
  const std::vector<Stall> leading = without_refills(stalls);
  const Place place = main_place(leading, context.definitions);

  Spike spike{
      .period = period,
      .series = std::ranges::max_element(stalls, {}, &Stall::lost)->series,
      .in_steps = std::ranges::any_of(stalls, [](const Stall& stall) { return stall.step.has_value(); }),
      .between_calls = place.is_gap,
      .extra_call = !place.is_gap && context.is_extra_call(place.api),
      .frees_memory =
          std::ranges::any_of(stalls, [](const Stall& stall) { return stall.freed_at.has_value(); }),
      .without_device_times = std::ranges::any_of(stalls, &Stall::without_device_times),
      .evidence = named(pool_evidence(stalls, context.definitions), context.definitions),
      .moments = worst_moments(stalls),
      .occurrences = occurrences_of(leading)};
  Finding finding{.count = leading.size(),
                  .first_at = kLatestTime,
                  .worst_moment = std::ranges::max_element(stalls, {}, &Stall::lost)->interval};
  TimeByCause lost;
  std::vector<Nanos> typical;
  Nanos in_restarts = 0;
  for (const Stall& stall : stalls) {
    in_restarts += stall.evidence.restarts_workers ? stall.lost() : 0;
    for (const CauseShare& share : stall.causes) lost.add(share.cause, share.time, share.measured);
    if (stall.step.has_value() == spike.in_steps) typical.push_back(stall.typical);
    if (stall.read_back && stall.read_back->bytes > spike.read_back.value_or(ReadBack{}).bytes)
      spike.read_back = stall.read_back;
    finding.worst = std::max(finding.worst, stall.time);
    finding.first_at = std::min(finding.first_at, stall.interval.start);
    finding.after_warmup = finding.after_warmup || stall.interval.start >= context.warm_since;
  }
  finding.typical = lower_median(std::move(typical));
  finding.lost = lost.total();
  finding.causes = lost.shares();
  spike.restarts_workers = ratio(in_restarts, finding.lost) >= policy::kMinCauseShare;
  locate(finding, place, context.definitions);
  // The next call only stands in for the line that the thread was really in.
  if (spike.evidence.where && !spike.read_back &&
      traits_of(finding.leading_cause()).has(CauseTraits::kOwnLine))
    finding.site = spike.evidence.where;
  finding.detail = std::move(spike);
  return finding;
}

}  // namespace coldtrace
