#include "collector/analysis/idle_wake.h"

#include <bit>

#include "collector/analysis/median.h"

namespace coldtrace {
namespace {

constexpr size_t kMostCurves = 64;
constexpr size_t kSamples = 31;
constexpr uint64_t kFewest = 3;

Nanos median_of(const std::vector<Waking>& samples, Nanos Waking::*field) {
  std::vector<Nanos> values;
  values.reserve(samples.size());
  for (const Waking& sample : samples) values.push_back(sample.*field);
  return lower_median(std::move(values));
}

}  // namespace

void IdleWakes::add(const Waking& waking) {
  if (curves_.size() >= kMostCurves && !curves_.contains(waking.key)) {
    // Most are of start-up, and come once.
    std::erase_if(curves_, [](const auto& entry) {
      return entry.second.size() == 1 && entry.second.begin()->second.count < kFewest;
    });
    if (curves_.size() >= kMostCurves) return;
  }
  Bucket& bucket =
      curves_[waking.key]
             [static_cast<int>(std::bit_width(static_cast<uint64_t>(waking.pause / kSmallestSpike)))];
  if (bucket.count == 0) bucket.first_at = waking.at;
  if (bucket.samples.size() < kSamples) {
    bucket.samples.push_back(waking);
  } else if (bucket.count % (1 + bucket.count / (8 * kSamples)) == 0) {  // to spread them over the run
    bucket.samples[make_key(bucket.count) % kSamples] = waking;
  }
  ++bucket.count;
}

std::optional<Finding> IdleWakes::judge(const Curve& curve, bool on_device, const GpuRecord& gpus,
                                        const Definitions& definitions) const {
  const auto warm =
      std::ranges::find_if(curve, [](const auto& entry) { return entry.second.count >= kFewest; });
  if (warm == curve.end()) return std::nullopt;
  Nanos Waking::*const field = on_device ? &Waking::device : &Waking::call;
  const Nanos usual = median_of(warm->second.samples, field);
  const Nanos usual_run = median_of(warm->second.samples, &Waking::usual_run);
  const Nanos bar =
      usual + (on_device ? std::max(usual_run / 2, 100 * kMicrosecond) : std::max(usual / 3, kMicrosecond));

  // The threshold is the one that best parts the slow samples from the rest.
  auto first_slow = curve.end();
  int64_t balance = 0;
  int64_t best = kFewest - 1;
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
      const std::optional<reading::GpuState> state =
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
  if (!on_device && extra < std::max(usual, 5 * kMicrosecond)) return std::nullopt;
  // A pause of a millisecond or two is part of its pace.
  const bool mostly_hot = warm->first == 0 && warm->second.count > 2 * finding.count &&
                          detail.curve.back().pause >= 5 * kMillisecond;
  const Nanos step = median_of(warm->second.samples, &Waking::length);
  if (extra >= std::max(kMillisecond / 2, step / 2) || (mostly_hot && extra >= step))
    finding.severity = Severity::Warning;
  finding.detail = std::move(detail);
  locate(finding, place, definitions);
  return finding;
}

std::vector<Finding> IdleWakes::findings(const GpuRecord& gpus, const Definitions& definitions,
                                         Nanos warm_since) const {
  std::vector<Finding> findings;
  for (const bool on_device : {false, true}) {
    std::optional<Finding> worst;
    for (const auto& [key, curve] : curves_) {
      std::optional<Finding> finding = judge(curve, on_device, gpus, definitions);
      if (!finding ||
          (worst && std::pair(finding->lost, finding->first_at) <= std::pair(worst->lost, worst->first_at)))
        continue;
      for (const auto& [octave, bucket] : curve)
        finding->after_warmup |=
            octave > 0 && std::ranges::max(bucket.samples, {}, &Waking::at).at > warm_since;
      worst = std::move(finding);
    }
    if (worst) findings.push_back(std::move(*worst));
  }
  return findings;
}

}  // namespace coldtrace
