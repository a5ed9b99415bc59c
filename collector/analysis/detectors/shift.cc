#include "collector/analysis/detectors/shift.h"

#include "collector/analysis/attribution/device_causes.h"
#include "collector/analysis/detectors/spike_finding.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

struct Shift {
  const Level* before;
  Level all;
  Nanos median = 0;  // of its longest level
  bool to_the_end = false;

  // What one of the sums gained over as many steps as before.
  Nanos gain(Nanos now, Nanos then) const {
    return now - scaled(then, ratio(static_cast<Nanos>(all.steps), static_cast<Nanos>(before->steps)));
  }
  Nanos lost() const {
    return std::max<Nanos>(all.time - scaled(before->median, static_cast<double>(all.steps)), 0);
  }
  bool is_abrupt() const { return median >= scaled(before->median, policy::kAbruptShift); }
};

bool is_raised(const Level& level, const Level& before) {
  const bool same_scalars =
      !level.with_scalars || !before.with_scalars || level.with_scalars == before.with_scalars;
  const bool more_delay = policy::is_most(level.delay, level.time);
  return ((level.shapes == before.shapes && same_scalars) || more_delay) &&
         level.median > before.median + scaled(before.median, policy::kAlike) + policy::kMinShift;
}

// Empty if it was a drift or a small change with no cause, as any machine has.
std::optional<CauseShare> explain(const Shift& shift, const GpuRecord& gpus, Evidence& evidence) {
  const Level& before = *shift.before;
  CauseShare host;
  for (const CauseShare& share : shift.all.host.shares()) {
    if (const Nanos gain = shift.gain(share.time, before.host.of(share.cause)); gain > host.time)
      host = {share.cause, gain, share.measured};
  }
  const Nanos delay = shift.gain(shift.all.delay, before.delay);
  const bool on_device = policy::is_most(shift.gain(shift.all.run, before.run) + delay, shift.lost());
  const bool on_host = policy::is_most(host.time, shift.lost()) && host.cause != Cause::Unknown;
  if (on_device || (shift.all.is_untimed && !on_host)) {
    evidence.ran_long = !policy::is_most(delay, shift.lost());
    const Cause cause = why_device_was_slow(gpus, shift.all.interval, evidence);
    if (cause == Cause::GpuClocks || (cause == Cause::GpuShared && shift.is_abrupt()))
      return CauseShare{cause};
    if (on_device)
      return shift.is_abrupt() ? std::optional(CauseShare{Cause::DeviceSlow, 0, true}) : std::nullopt;
  }
  // A host that runs ahead of the GPU is held to its pace once the queue has filled.
  const bool ran_ahead = ratio(before.run, before.time) > 1 || host.cause == Cause::QueueFull;
  // A wait for another thread drifts with the machine's speed, as work does.
  const bool may_drift =
      !on_host || traits_of(host.cause).has(CauseTraits::kVague) || host.cause == Cause::HostBlocked;
  if (ran_ahead || (!shift.is_abrupt() && may_drift)) return std::nullopt;
  return on_host ? host : CauseShare{Cause::Unknown};
}

// Whatever causes a shift comes and goes with a few spikes.
bool is_part_of(const Stall& stall, const Shift& shift, Cause cause) {
  const Interval& time = shift.all.interval;
  if (overlap(stall.interval, {time.start - policy::kLastingShift, time.end + policy::kLastingShift}) == 0)
    return false;
  const bool is_vague = traits_of(stall.cause).has(CauseTraits::kUnexplained);
  return (stall.cause == cause && !is_vague) ||
         (is_vague && (!is_spike(stall.time, shift.median) || traits_of(cause).category == Category::Gpu));
}

void add_to_finding(const Shift& shift, CauseShare why, Evidence evidence, std::vector<Stall>& stalls,
                    const DetectorContext& context, Finding& finding) {
  Nanos lost = shift.lost();
  Place place = shift.all.place;
  std::erase_if(stalls, [&](const Stall& stall) {
    const bool is_counted =
        overlap(stall.unit, shift.all.interval) > 0 && !is_spike(stall.time, shift.median);
    const bool is_part = is_part_of(stall, shift, why.cause);
    if (is_counted != is_part) lost = std::max<Nanos>(lost + (is_part ? stall.lost() : -stall.lost()), 0);
    if (is_part && place.stack == 0 && stall.place.stack != 0) place = stall.place;
    if (is_part && stall.cause == why.cause && !evidence.gpu && evidence.where == 0)
      evidence = stall.evidence;
    return is_part;
  });
  if (finding.count == 0) {
    // More work, and a slower machine, look like the vague causes too.
    finding = {.detail = Spike{.in_steps = true,
                               .without_device_times = shift.all.is_untimed,
                               .shift = Spike::Shifted{shift.median},
                               .evidence = named(evidence, context.definitions)},
               .severity = traits_of(why.cause).has(CauseTraits::kVague) ? Severity::Info : Severity::Warning,
               .typical = shift.before->median,
               .first_at = shift.all.interval.start,
               .causes = {{why.cause, 0, why.measured}}};
    locate(finding, place, context.definitions);
    if (const auto& where = std::get<Spike>(finding.detail).evidence.where) finding.site = where;
  }
  auto& spike = std::get<Spike>(finding.detail);
  const Spike::Shifted so_far = spike.shift.value_or(Spike::Shifted{});
  spike.shift = {so_far.level, so_far.lasted + shift.all.interval.length(), so_far.times + 1,
                 shift.to_the_end};
  spike.moments.push_back(shift.all.interval);
  finding.count += shift.all.steps;
  finding.causes[0].time = finding.lost = std::min(finding.lost + lost, kLatestTime);
  if (shift.median >= policy::kSeriousShift * shift.before->median &&
      ratio(finding.lost, context.remembered_length()) >= policy::kLargeShare)
    finding.severity = Severity::Warning;
  finding.worst = std::max(finding.worst, shift.all.worst);
  finding.after_warmup = finding.after_warmup || shift.all.interval.end > context.warm_since;
}

// The raised levels from `first` on, and the brief lulls among them. Returns the index after the last.
size_t extend(std::span<const Level> levels, size_t first, Shift& shift) {
  size_t end = first;
  Nanos longest = 0;
  for (size_t next = first; next < levels.size(); ++next) {
    const Level& level = levels[next];
    if (!is_raised(level, *shift.before)) {
      if (policy::kFarAboveUsual * (level.interval.end - levels[end - 1].interval.end) >
          shift.all.interval.length())
        break;
      continue;
    }
    // A second rise on top of a lasting one is a shift of its own, with its own cause.
    if (longest >= policy::kLastingShift && level.median > policy::kSeriousShift * shift.median) break;
    for (; end <= next; ++end) end == first ? void(shift.all = levels[end]) : shift.all.add(levels[end]);
    if (level.interval.length() >= longest) shift.median = level.median;
    longest = std::max(longest, level.interval.length());
  }
  shift.to_the_end = end == levels.size();
  return end;
}

}  // namespace

std::vector<Finding> find_shifts(const Levels& levels, std::vector<Stall>& stalls,
                                 const DetectorContext& context) {
  const std::span<const Level> all = levels.all();
  std::map<Cause, Finding> by_cause;
  // The longest level of this work so far, so that a shift is not held against its own first signs.
  const Level* before = nullptr;
  for (size_t index = 0; index < all.size();) {
    const Level& level = all[index];
    if (before == nullptr || !is_raised(level, *before)) {
      if (before == nullptr || level.shapes != before->shapes || 2 * level.steps > before->steps)
        before = &level;
      ++index;
      continue;
    }
    Shift shift{before};
    const size_t end = extend(all, index, shift);
    const bool lasts =
        shift.all.steps >= policy::kShiftSteps && shift.all.interval.length() >= policy::kLastingShift;
    Evidence evidence;
    std::optional<CauseShare> why = lasts ? explain(shift, context.gpus, evidence) : std::nullopt;
    // With no cause known, only a jump counts. A drift raises the level to compare with.
    const bool jumps = std::ranges::any_of(
        all.subspan(index, std::min<size_t>(end - index, 2)),
        [&](const Level& one) { return one.median >= scaled(before->median, policy::kAbruptShift); });
    if (why && traits_of(why->cause).has(CauseTraits::kVague) && !jumps) why.reset();
    if (why) add_to_finding(shift, *why, evidence, stalls, context, by_cause[why->cause]);
    if (lasts && !why) before = &level;
    index = why || !lasts ? end : index + 1;
  }
  std::vector<Finding> findings;
  for (auto& [cause, finding] : by_cause) {
    if (finding.lost > 0) findings.push_back(std::move(finding));
  }
  return findings;
}

}  // namespace coldtrace
