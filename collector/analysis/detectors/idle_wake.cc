#include "collector/analysis/detectors/idle_wake.h"

#include <bit>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

using Curve = WakeCurves::Curve;
using Bucket = WakeCurves::Bucket;

Nanos median_of(const std::vector<Waking>& samples, Nanos Waking::*field) {
  std::vector<Nanos> values;
  values.reserve(samples.size());
  for (const Waking& sample : samples) values.push_back(sample.*field);
  return lower_median(std::move(values));
}

std::optional<Finding> judge(const Curve& curve, bool on_device, const GpuRecord& gpus,
                             const Definitions& definitions) {
  const auto warm = std::ranges::find_if(
      curve, [](const auto& entry) { return entry.second.count >= policy::kMinRepeats; });
  if (warm == curve.end()) return std::nullopt;
  Nanos Waking::*const field = on_device ? &Waking::device : &Waking::call;
  const Nanos usual = median_of(warm->second.samples, field);
  const Nanos usual_run = median_of(warm->second.samples, &Waking::usual_run);
  const Nanos bar = usual + (on_device ? std::max(usual_run, policy::kMinSegment) / 2
                                       : std::max(scaled(usual, policy::kColdCall), kMicrosecond));

  // The threshold is the one that best parts the slow samples from the rest.
  auto first_slow = curve.end();
  int64_t balance = 0;
  int64_t best = policy::kMinRepeats - 1;
  for (auto bucket = curve.end(); --bucket != warm;) {
    for (const Waking& sample : bucket->second.samples) balance += sample.*field >= bar ? 1 : -1;
    if (balance > best) first_slow = bucket;
    best = std::max(best, balance);
  }
  if (first_slow == curve.end()) return std::nullopt;

  IdleWake detail{.threshold = std::ranges::min(first_slow->second.samples, {}, &Waking::pause).pause,
                  .on_device = on_device};
  Finding finding{.typical = usual + (on_device ? usual_run : 0), .first_at = kLatestTime};
  uint64_t slowed_clocks = 0;
  uint64_t sampled = 0;
  Place place = warm->second.samples.front().place;
  for (auto entry = warm; entry != curve.end(); ++entry) {
    const Bucket& bucket = entry->second;
    detail.curve.push_back({median_of(bucket.samples, &Waking::pause), bucket.count,
                            median_of(bucket.samples, &Waking::call),
                            median_of(bucket.samples, &Waking::device) + usual_run});
    if (entry->first < first_slow->first) continue;
    const Nanos time = median_of(bucket.samples, field);
    finding.count += bucket.count;
    finding.lost += static_cast<Nanos>(
        std::clamp(static_cast<double>(time - usual) * static_cast<double>(bucket.count), 0.0, 1e16));
    finding.worst = std::max(finding.worst, time + (on_device ? usual_run : 0));
    finding.first_at = std::min(finding.first_at, bucket.first_at);
    for (const Waking& sample : bucket.samples) {
      if (definitions.site(sample.place.stack)) place = sample.place;
      const std::optional<host_sample::GpuState> state =
          on_device ? gpus.slowed({sample.at - sample.pause, sample.at}) : std::nullopt;
      if (state) detail.gpu = state;
      slowed_clocks += state ? 1 : 0;
      ++sampled;
    }
  }
  const Cause cause = !on_device                     ? Cause::HostCold
                      : 2 * slowed_clocks >= sampled ? Cause::GpuClocks
                                                     : Cause::DeviceSlow;
  finding.causes = {{cause, finding.lost, cause != Cause::GpuClocks}};

  // Every server pays a little after each pause. It matters if it is much, or if the program mostly runs hot.
  const Nanos extra = finding.worst - finding.typical.value_or(0);
  if (!on_device && extra < std::max(usual, policy::kMinWakeCost)) return std::nullopt;
  // A pause of a millisecond or two is part of its pace.
  const bool mostly_hot = warm->first == 0 && warm->second.count > 2 * finding.count &&
                          detail.curve.back().pause >= policy::kSeriousStall;
  const Nanos step = median_of(warm->second.samples, &Waking::length);
  if (extra >= std::max(policy::kNoticeable, step / 2) || (mostly_hot && extra >= step))
    finding.severity = Severity::Warning;
  finding.detail = std::move(detail);
  locate(finding, place, definitions);
  return finding;
}

bool is_wake_up(const Stall& stall, const Finding& finding) {
  const auto& wake = std::get<IdleWake>(finding.detail);
  const bool on_device = stall.cause == Cause::DeviceSlow || stall.cause == Cause::GpuClocks;
  return stall.pause >= wake.threshold && stall.lost() <= 2 * finding.worst &&
         (wake.on_device ? on_device : stall.cause == Cause::SlowCall || stall.cause == Cause::Unknown);
}

}  // namespace

std::vector<Finding> find_idle_wakes(const WakeCurves& curves, std::vector<Stall>& stalls,
                                     const DetectorContext& context) {
  std::vector<Finding> findings;
  for (const bool on_device : {false, true}) {
    std::optional<Finding> worst;
    for (const auto& [key, curve] : curves.curves()) {
      std::optional<Finding> finding = judge(curve, on_device, context.gpus, context.definitions);
      if (!finding ||
          (worst && std::pair(finding->lost, finding->first_at) <= std::pair(worst->lost, worst->first_at)))
        continue;
      for (const auto& [octave, bucket] : curve)
        finding->after_warmup |=
            octave > 0 && std::ranges::max(bucket.samples, {}, &Waking::at).at > context.warm_since;
      worst = std::move(finding);
    }
    if (!worst) continue;
    std::erase_if(stalls, [&](const Stall& stall) { return is_wake_up(stall, *worst); });
    findings.push_back(std::move(*worst));
  }
  return findings;
}

}  // namespace coldtrace
