#include "collector/analysis/shift_findings.h"

#include "collector/analysis/causes/device_slow.h"

namespace coldtrace {
namespace {

struct Explained {
  Cause cause = Cause::Unknown;
  Clues clues;
};

// Until the baselines caught up, its steps were stalls, with causes of their own.
Explained by_first_steps(const Shift& shift, const std::vector<Stall>& within) {
  constexpr size_t kConvincing = 4;
  std::map<Cause, std::vector<const Stall*>> alike;
  for (const Stall& stall : within) {
    if (overlap(stall.interval, shift.interval) > 0 && 2 * stall.time >= shift.after &&
        stall.time <= 2 * shift.after)
      alike[stall.cause()].push_back(&stall);
  }
  const auto most =
      std::ranges::max_element(alike, {}, [](const auto& entry) { return entry.second.size(); });
  if (most == alike.end() || most->second.size() < kConvincing || most->first == Cause::Tracer) return {};
  return {most->first, most->second.front()->clues()};
}

// Empty if the steps simply did more work.
std::optional<Explained> explain(const Shift& shift, const std::vector<Stall>& within,
                                 const GpuRecord& gpus) {
  const auto explains = [&](Nanos Load::*part) {
    return 2 * shift.beyond(shift.load.*part, shift.usual.*part) > shift.lost();
  };
  const bool same_work =
      2 * shift.with_same_shapes > shift.steps && 2 * shift.with_other_scalars < shift.steps;
  Explained result;
  if (explains(&Load::preempted)) {
    const bool throttled =
        std::ranges::any_of(within, [](const Stall& stall) { return stall.cause() == Cause::CpuQuota; });
    return Explained{throttled ? Cause::CpuQuota : Cause::Preempted};
  }
  const Nanos on_device =
      shift.beyond(shift.load.run + shift.load.delay, shift.usual.run + shift.usual.delay);
  const bool timed = shift.load.run != 0;
  if (!same_work && !explains(&Load::delay)) return std::nullopt;
  // A host that runs ahead of the GPU is held to its pace once the queue has filled.
  if (shift.usual.run > shift.before && !explains(&Load::run)) return std::nullopt;
  if (timed && 2 * on_device <= shift.lost()) return by_first_steps(shift, within);

  result.clues.ran_long = !explains(&Load::delay);
  result.cause = causes::why_device_was_slow(gpus, shift.interval, result.clues);
  if (timed || result.cause != Cause::DeviceSlow) return result;
  return shift.style == StepStyle::Repeats ? std::nullopt : std::optional(by_first_steps(shift, within));
}

bool is_part_of(const Stall& stall, const Shift& shift, Cause cause) {
  const bool same_cause =
      stall.cause() == cause || (cause == Cause::GpuShared && stall.cause() == Cause::DeviceSlow);
  const bool may_be_alike = overlap(stall.interval, shift.interval) > 0 || stall.cause() == Cause::Unknown;
  return (same_cause && cause != Cause::Unknown) || (may_be_alike && stall.time <= 2 * shift.after);
}

}  // namespace

std::vector<Finding> explain_shifts(const std::vector<Shift>& shifts, std::vector<Stall>& stalls,
                                    const SpikeContext& context) {
  std::map<Cause, Finding> by_cause;
  for (const Shift& shift : shifts) {
    // Whatever causes it comes and goes with a few spikes.
    constexpr Nanos kFringe = 500 * kMillisecond;
    const auto lies_within = [&](const Stall& stall) {
      return overlap(stall.interval, {shift.interval.start - kFringe, shift.interval.end + kFringe}) > 0;
    };
    std::vector<Stall> within;
    std::ranges::copy_if(stalls, std::back_inserter(within), lies_within);
    std::optional<Explained> why = explain(shift, within, context.gpus);
    if (!why) continue;
    std::erase_if(stalls, [&](const Stall& stall) {
      return lies_within(stall) && is_part_of(stall, shift, why->cause);
    });
    Nanos lost = shift.lost();
    Place place = shift.place;
    for (const Stall& stall : within) {
      const bool is_counted = overlap(stall.interval, shift.interval) > 0;
      const bool is_part = is_part_of(stall, shift, why->cause);
      if (is_counted && !is_part) lost -= std::min(stall.lost(), lost);
      if (!is_counted && is_part) lost = std::min(lost + stall.lost(), kLatestTime);
      if (is_part && place.stack == 0 && stall.place.stack != 0) place = stall.place;
      if (stall.cause() == why->cause && !why->clues.gpu && why->clues.where == 0) why->clues = stall.clues();
    }
    if (lost == 0) continue;

    const auto [entry, is_new] = by_cause.try_emplace(why->cause);
    Finding& finding = entry->second;
    if (is_new) {
      // More work, and a slower machine, look like these too.
      const bool explained = why->cause != Cause::Unknown && why->cause != Cause::DeviceSlow &&
                             why->cause != Cause::HostBusy && why->cause != Cause::SlowCall &&
                             why->cause != Cause::QueueFull;
      finding = {.detail = Spike{.in_steps = true,
                                 .without_device_times = shift.load.run == 0,
                                 .shift = Spike::Shifted{shift.after},
                                 .evidence = resolve(why->clues, context.definitions)},
                 .severity = explained ? Severity::Warning : Severity::Info,
                 .typical = shift.before,
                 .first_at = shift.interval.start,
                 .causes = {{why->cause, 0, why->cause == Cause::DeviceSlow}}};
      locate(finding, place, context.definitions);
    }
    auto& spike = std::get<Spike>(finding.detail);
    Spike::Shifted shifted = spike.shift.value_or(Spike::Shifted{});
    shifted.lasted += shift.interval.length();
    shifted.to_the_end = shift.lasted_to_end;
    ++shifted.times;
    spike.shift = shifted;
    spike.moments.push_back(shift.interval);
    finding.count += shift.steps;
    finding.causes[0].time = finding.lost = std::min(finding.lost + lost, kLatestTime);
    finding.worst = std::max(finding.worst, shift.worst);
    finding.after_warmup = finding.after_warmup || shift.interval.end > context.steady_since;
  }
  std::vector<Finding> findings;
  findings.reserve(by_cause.size());
  for (auto& [cause, finding] : by_cause) findings.push_back(std::move(finding));
  return findings;
}

}  // namespace coldtrace
