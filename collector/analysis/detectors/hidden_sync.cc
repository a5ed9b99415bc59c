#include "collector/analysis/detectors/hidden_sync.h"

namespace coldtrace {
namespace {

// The costliest call, where it has a place if it has one anywhere.
Place main_place(const RecurringCosts::Cost& cost, const Definitions& definitions,
                 std::vector<std::string>& other_apis) {
  std::map<NameId, Nanos> apis;
  for (const auto& [place, time] : cost.places) apis[place.api] += time;
  const NameId main =
      std::ranges::max_element(apis, {}, [](const auto& entry) { return entry.second; })->first;
  for (const auto& [api, time] : apis) {
    if (api != main && static_cast<double>(time) >= policy::kLargeShare * cost.in_step.total())
      other_apis.push_back(definitions.name(api));
  }
  return std::ranges::max_element(cost.places, {},
                                  [&](const auto& entry) {
                                    return std::tuple(entry.first.api == main,
                                                      definitions.site(entry.first.stack).has_value(),
                                                      entry.second);
                                  })
      ->first;
}

}  // namespace

std::vector<Finding> find_hidden_syncs(const Series& series, bool is_main, const DetectorContext& context) {
  std::vector<Finding> findings;
  // Copies alone are mostly the loading of weights, and have nothing to overlap with.
  if (!series.runs_kernels() && !is_main) return findings;
  for (const auto& [key, cost] : series.recurring_costs().costs()) {
    const auto [cause, kind] = key;
    const uint64_t steps = cost.in_step.count();
    const double share = cost.in_step.total() / std::max(cost.step_time, 1.0);
    const bool in_most_steps =
        steps >= policy::kSteadySteps && policy::is_most(steps, cost.last_step - cost.first_step);
    const bool says_that_it_waits = kind == CallKind::Copy && cause == Cause::SlowCall;
    if (!in_most_steps || share < policy::kLargeShare || cost.places.empty() ||
        (says_that_it_waits && !series.runs_kernels()))
      continue;
    const bool after_warmup = cost.interval.end > context.warm_since;
    const bool goes_on =
        (is_main || after_warmup) && series.last_at() - cost.interval.end < cost.interval.length();
    const Nanos lost = scaled(1, cost.in_step.total());
    HiddenSync detail{kind, share, cost.bytes, scaled(1, cost.waited / static_cast<double>(steps))};
    detail.frees_memory = cost.frees_memory;
    detail.copied = cost.copied;
    detail.is_round_trip = kind == CallKind::Copy && policy::is_most(cost.round_trips, steps);
    detail.preparing = series.transfers().preparing;
    const Place place = main_place(cost, context.definitions, detail.other_apis);
    Finding& finding = findings.emplace_back(Finding{
        .detail = std::move(detail),
        .severity = goes_on && !says_that_it_waits && share >= policy::kSeriousShareOfStep ? Severity::Warning
                                                                                           : Severity::Info,
        .count = steps,
        .lost = lost,
        .worst = cost.in_step.worst(),
        .typical = cost.in_step.at(0.5),
        .first_at = cost.interval.start,
        .after_warmup = after_warmup,
        .causes = {{cause, lost, cost.measured}}});
    locate(finding, place, context.definitions);
  }
  return findings;
}

}  // namespace coldtrace
