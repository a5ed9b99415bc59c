#include "collector/analysis/spikes.h"

#include <algorithm>

#include "collector/analysis/spike_trains.h"

namespace coldtrace {
namespace {

// Every machine has hiccups below this now and then.
constexpr Nanos kSeriousSpike = 500 * kMicrosecond;
constexpr Nanos kSeriousAlone = 5 * kMillisecond;
constexpr size_t kSeriousCount = 3;
constexpr Nanos kSeriousShareOfRun = 1000;  // one part in

// When one thread stalls, those that wait for it stall too. The time is lost only once.
std::vector<Stall> without_echoes(std::vector<Stall> stalls, const IntervalSet& first_calls) {
  std::erase_if(stalls,
                [&](const Stall& stall) { return 2 * first_calls.covered(stall.interval) > stall.lost(); });
  std::ranges::stable_sort(stalls, {}, [](const Stall& stall) { return stall.interval.start; });
  // A call is a better witness than a gap, but only a step has a number to find periods by.
  const auto standing = [](const Stall& stall) {
    return std::tuple(stall.step_index.has_value(), !stall.doubtful, !stall.place.is_gap, stall.lost());
  };
  std::vector<Stall> kept;
  for (const Stall& stall : stalls) {
    const Nanos overlap =
        kept.empty() ? 0 : std::min(kept.back().interval.end, stall.interval.end) - stall.interval.start;
    if (overlap <= 0 || 2 * overlap < std::min(kept.back().interval.length(), stall.interval.length())) {
      kept.push_back(stall);
    } else if (standing(stall) > standing(kept.back())) {
      kept.back() = stall;
    }
  }
  return kept;
}

// The place where most of the time went, among those with a known site if there are any.
Place main_place(const std::vector<Stall>& stalls, const Definitions& definitions) {
  std::map<Place, double> lost;
  for (const Stall& stall : stalls) lost[stall.place] += static_cast<double>(stall.lost());
  return std::ranges::max_element(lost, {},
                                  [&](const auto& entry) {
                                    return std::pair(definitions.site(entry.first.stack).has_value(),
                                                     entry.second);
                                  })
      ->first;
}

Finding fold(const std::vector<Stall>& stalls, std::optional<Period> period, const SpikeContext& context) {
  const Place place = main_place(stalls, context.definitions);
  const bool in_steps =
      std::ranges::any_of(stalls, [](const Stall& stall) { return stall.step_index.has_value(); });
  Finding finding{.detail = Spike{period, in_steps, place.is_gap, stalls.front().extra_call,
                                  std::ranges::any_of(stalls, &Stall::without_device_times)},
                  .api = context.definitions.call_name(place.api, place.stack),
                  .kernel = context.definitions.name(place.kernel),
                  .site = context.definitions.site(place.stack),
                  .phase = context.definitions.phase(place.stack),
                  .count = stalls.size(),
                  .first_at = kLatestTime};
  Ledger ledger;
  std::vector<Nanos> typical;
  for (const Stall& stall : stalls) {
    ledger.book(Cause::Unknown, stall.excess, false);
    ledger.book(Cause::Tracer, stall.tracer, stall.tracer_measured);
    if (stall.step_index.has_value() == in_steps) typical.push_back(stall.typical);
    finding.worst = std::max(finding.worst, stall.time);
    finding.first_at = std::min(finding.first_at, stall.interval.start);
    finding.after_warmup = finding.after_warmup || stall.interval.start > context.steady_since;
  }
  std::ranges::sort(typical);
  finding.typical = typical[typical.size() / 2];
  finding.lost = ledger.total();
  finding.causes = ledger.shares();
  return finding;
}

// A program that is setting itself up does all sorts of things between calls.
bool is_set_up(const Stall& stall, Nanos steady_since) {
  const bool early =
      steady_since != kLatestTime ? stall.interval.start < steady_since : stall.step_index.value_or(0) == 0;
  return early && (stall.place.is_gap || stall.tracer > stall.excess);
}

bool stands_out(const Stall& stall) {
  return !stall.doubtful && !stall.may_be_device &&
         stall.excess >= std::max(kSeriousSpike, stall.time - stall.lost());
}

bool is_serious(const SpikeTrain& train, const Finding& finding, Nanos run_length) {
  if (train.stalls.front().extra_call && std::ranges::all_of(train.stalls, &Stall::doubtful)) return false;
  // Heavier work comes with the step count, and a full queue takes most of the time. A timer is neither.
  if (std::ranges::all_of(train.stalls, &Stall::may_be_device) &&
      (train.period.steps || 3 * finding.lost > run_length)) {
    return false;
  }
  return finding.lost / static_cast<Nanos>(finding.count) >= kSeriousSpike ||
         finding.lost >= 10 * (run_length / kSeriousShareOfRun);
}

bool is_serious(const std::vector<Stall>& stalls, const Finding& finding, Nanos run_length) {
  // One allocation in the course of a run is more likely a change of phase than a fault.
  if (!stalls.front().extra_call && std::ranges::max(stalls, {}, &Stall::excess).excess >= kSeriousAlone)
    return true;
  return stalls.size() >= kSeriousCount && finding.lost >= run_length / kSeriousShareOfRun;
}

}  // namespace

std::vector<Finding> find_spikes(std::vector<Stall> stalls, const SpikeContext& context) {
  // By what little is known of the cause: each kind of extra call, and all the rest.
  std::map<NameId, std::vector<Stall>> groups;
  std::vector<Stall> ours;
  for (const Stall& stall : without_echoes(std::move(stalls), context.first_calls)) {
    if (is_set_up(stall, context.steady_since)) continue;
    (stall.excess < stall.tracer ? ours : groups[stall.extra_call ? stall.place.api : 0]).push_back(stall);
  }

  std::vector<Finding> findings;
  std::vector<Stall> minor;
  for (auto& [api, group] : groups) {
    for (const SpikeTrain& train : take_trains(group)) {
      Finding& finding = findings.emplace_back(fold(train.stalls, train.period, context));
      if (is_serious(train, finding, context.run_length)) finding.severity = Severity::Warning;
    }
    std::vector<Stall> sporadic;
    for (const Stall& stall : group) (stands_out(stall) ? sporadic : minor).push_back(stall);
    if (sporadic.empty()) continue;
    Finding& finding = findings.emplace_back(fold(sporadic, std::nullopt, context));
    if (is_serious(sporadic, finding, context.run_length)) finding.severity = Severity::Warning;
  }
  if (!ours.empty()) findings.push_back(fold(ours, std::nullopt, context));

  for (Stall& stall : minor) stall.extra_call = false;  // They are a mixed lot.
  if (!minor.empty()) findings.push_back(fold(minor, std::nullopt, context));
  return findings;
}

}  // namespace coldtrace
