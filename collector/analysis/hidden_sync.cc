#include "collector/analysis/hidden_sync.h"

namespace coldtrace {
namespace {

constexpr Nanos kShortestHold = 20 * kMicrosecond;
constexpr uint64_t kFewestSteps = 8;
constexpr size_t kMostPlaces = 256;

// Copies of a few words are how programs fetch a result, and pinning them saves nothing.
constexpr uint64_t kLargeCopy = 64U << 10;

}  // namespace

std::optional<Hold> as_hold(const Call& call, const DeviceOp* work, Nanos waited) {
  if (call.duration() < kShortestHold || call.result != 0) return std::nullopt;
  Hold hold{call.start, Cause::SlowCall,          true,  call.kind, {call.api, 0, call.stack},
            call.bytes, call.duration() - waited, waited};
  switch (call.kind) {
    case CallKind::Alloc:
      hold.cause = Cause::Allocation;
      return hold;
    case CallKind::Copy: {
      // With no device record, the sign is an asynchronous copy that stays for as long as the data takes.
      constexpr uint64_t kBytesInNanosecond = 100;
      const bool stayed = call.bytes >= kLargeCopy && !call.has(Call::kBlocking) &&
                          static_cast<uint64_t>(call.duration()) >= call.bytes / kBytesInNanosecond;
      hold.measured = work != nullptr || call.has(Call::kBlocking);
      if (work != nullptr ? work->pageable : stayed) hold.cause = Cause::PageableCopy;
      if (hold.cause == Cause::SlowCall && !call.has(Call::kBlocking)) return std::nullopt;
      return call.bytes >= kLargeCopy || (call.bytes == 0 && work != nullptr && work->bytes >= kLargeCopy)
                 ? std::optional(hold)
                 : std::nullopt;
    }
    case CallKind::Fill:
    case CallKind::Query:
      return hold;
    default:
      return std::nullopt;
  }
}

void HiddenSyncs::add(const Step& step, Nanos time, std::span<const Hold> holds) {
  Loop& loop = loops_[static_cast<size_t>(step.style)];
  ++loop.steps;
  loop.last_at = step.interval.end;
  if (holds.empty()) return;
  std::map<Habit*, Nanos> in_step;
  for (const Hold& hold : holds) {
    Habit& habit = habits_[{step.style, hold.cause, hold.kind}];
    in_step[&habit] += hold.time;
    habit.waited += static_cast<double>(hold.waited);
    if (hold.time >= habit.costliest.time) habit.costliest = hold;
    const auto add_to = [&](auto& sums, const auto& key) {
      if (sums.size() < kMostPlaces || sums.contains(key))
        sums[key] = std::min(sums[key] + hold.time, kLatestTime);
    };
    add_to(habit.apis, hold.place.api);
    if (hold.place.stack != 0) add_to(habit.places, hold.place);
  }
  for (const auto& [habit, held] : in_step) {
    if (habit->steps++ == 0) {
      habit->first_step = loop.steps;
      habit->interval.start = step.interval.start;
    }
    habit->last_step = loop.steps;
    habit->interval.end = step.interval.end;
    habit->in_step.add(held);
    habit->step_time += static_cast<double>(std::max(time, held));
  }
}

std::vector<Finding> HiddenSyncs::findings(bool copies_are_the_loop, const Definitions& definitions,
                                           Nanos warm_since) const {
  const Nanos last_step_at = std::ranges::max(loops_, {}, &Loop::last_at).last_at;
  std::vector<Finding> findings;
  for (const auto& [key, habit] : habits_) {
    const auto [style, cause, kind] = key;
    const Nanos typical = habit.in_step.at(0.5);
    const double share = habit.in_step.total() / std::max(habit.step_time, 1.0);
    const bool in_most_steps =
        habit.steps >= kFewestSteps && 2 * habit.steps > habit.last_step - habit.first_step;
    if (!in_most_steps || share < 0.05 || typical < kShortestPart) continue;
    // Copies alone are mostly the loading of weights, and have nothing to overlap with.
    if (style == StepStyle::CopiesOnly && (!copies_are_the_loop || cause == Cause::SlowCall)) continue;

    const bool goes_on = last_step_at - habit.interval.end < habit.interval.length();
    const bool is_plain = kind == CallKind::Copy && cause == Cause::SlowCall;  // It says that it waits.
    const bool serious = goes_on && !is_plain && share >= 0.15;
    const auto lost = static_cast<Nanos>(std::min(habit.in_step.total(), static_cast<double>(kLatestTime)));
    HiddenSync detail{kind, share, habit.costliest.bytes,
                      static_cast<Nanos>(std::min(habit.waited / static_cast<double>(habit.steps), 1e16))};
    const auto by_time = [](const auto& entry) { return entry.second; };
    Place place{std::ranges::max_element(habit.apis, {}, by_time)->first};
    for (const auto& [api, time] : habit.apis) {
      if (api != place.api && time >= lost / 20) detail.other_apis.push_back(definitions.name(api));
    }
    const auto placed = std::ranges::max_element(habit.places, {}, [&](const auto& entry) {
      return std::tuple(definitions.site(entry.first.stack).has_value(), entry.first.api == place.api,
                        entry.second);
    });
    if (placed != habit.places.end() && placed->first.api == place.api) place = placed->first;
    Finding& finding = findings.emplace_back(Finding{.detail = std::move(detail),
                                                     .severity = serious ? Severity::Warning : Severity::Info,
                                                     .count = habit.steps,
                                                     .lost = lost,
                                                     .worst = habit.in_step.worst(),
                                                     .typical = typical,
                                                     .first_at = habit.interval.start,
                                                     .after_warmup = habit.interval.end > warm_since,
                                                     .causes = {{cause, lost, habit.costliest.measured}}});
    locate(finding, place, definitions);
  }
  return findings;
}

}  // namespace coldtrace
