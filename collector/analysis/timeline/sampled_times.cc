#include "collector/analysis/timeline/sampled_times.h"

#include <bit>
#include <cmath>

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxKinds = 16384;
constexpr size_t kMaxMoments = 16384;
constexpr size_t kLastLevelWithGrid = 2;

Key name_of(const Call& launch) { return make_key(launch.subject, launch.graph); }

// Empty if the host held the events apart, so that they say little of the kernel.
std::optional<Nanos> run_time_of(host_sample::TimedLaunch sample, Nanos backlog) {
  if (sample.to_event > policy::kUsualSubmission) return std::nullopt;
  // A GPU with nothing queued reaches the first event at once, and then waits for the launch.
  const Nanos waited = std::max<Nanos>(sample.to_return - backlog, 0);
  const Nanos if_idle = sample.elapsed - waited - std::min(sample.to_event, 2 * policy::kEventPairError);
  if (waited == 0 || if_idle < -policy::kSampleDoubt)
    return std::max(sample.elapsed - policy::kEventPairError, policy::kShortestKernel);
  return waited < policy::kMinSegment ? std::optional(std::max(if_idle, policy::kShortestKernel))
                                      : std::nullopt;
}

}  // namespace

Key SampledTimes::key_of(const Call& launch, Key previous, size_t level) {
  const auto& [grid, block, shared_bytes] = launch.shape;
  if (level > kLastLevelWithGrid) {
    const int size = level == kLastLevelWithGrid + 1 ? std::ilogb(launch.shape.threads() + 1) : -1;
    return make_key(name_of(launch), size, level);
  }
  Key key = make_key(name_of(launch), grid[0], grid[1], grid[2], block[0], level);
  if (level != 0) return level == 1 ? make_key(key, previous) : key;
  for (const PointerArgument& pointer : launch.pointers) key = make_key(key, pointer.alignment());
  return make_key(key, launch.scalars);
}

SampledTimes::Match SampledTimes::find(const Call& launch, Key previous) const {
  for (size_t level = 0; level < Keys().size(); ++level) {
    const auto& kinds = level == 0 ? by_arguments_ : coarse_;
    if (const auto found = kinds.find(key_of(launch, previous, level)); found != kinds.end())
      return {&found->second, level};
  }
  return {};
}

void SampledTimes::add(Moment moment, const Awaited& launch, host_sample::TimedLaunch sample) {
  const std::optional<Nanos> time = run_time_of(sample, launch.backlog);
  if (!time) return;
  if (own_times_.size() < kMaxMoments) own_times_[moment] = *time;
  for (size_t level = 0; level < launch.keys.size(); ++level) {
    auto& kinds = level == 0 ? by_arguments_ : coarse_;
    if (kinds.size() >= kMaxKinds) kinds.clear();

    Times& times = kinds[launch.keys[level]];
    times.count = std::min(times.count + 1, policy::kSamplesRemembered);
    const double difference = static_cast<double>(*time) - times.mean;
    times.mean += difference / times.count;
    times.variance += (difference * (static_cast<double>(*time) - times.mean) - times.variance) / times.count;
  }
}

void SampledTimes::follow(const Call& call) {
  if (call.has(Call::kNested) || call.result != 0) return;
  if (call.completes_wait() && call.event == 0 && streams_.are_awaited_in(stream_of(call)))
    device_ends_at_ = std::min(device_ends_at_, call.end);
  if (!call.runs_kernels() || call.correlation != 0) return;
  const Key previous = std::exchange(latest_consumed_, name_of(call));
  if (call.has(Call::kTimed) && !call.has(Call::kFirst)) {
    Awaited launch{.backlog = std::max<Nanos>(device_ends_at_ - call.start, 0)};
    for (size_t level = 0; level < launch.keys.size(); ++level)
      launch.keys[level] = key_of(call, previous, level);
    const Moment moment(call.start, call.thread);
    if (const auto sample = unmatched_.extract(moment)) {
      add(moment, launch, sample.mapped());
    } else {
      awaited_[moment] = launch;
      if (awaited_.size() > kMaxMoments) awaited_.erase(awaited_.begin());
    }
  }
  const Times* times = find(call, previous).times;
  streams_.add(stream_of(call), call.end > device_ends_at_);
  device_ends_at_ = std::min(std::max(device_ends_at_ + policy::kBetweenKernels, call.end) +
                                 (times != nullptr ? static_cast<Nanos>(times->mean) : 0),
                             kLatestTime);
}

void SampledTimes::consume(const Batch& batch) {
  has_seen_timed_ = has_seen_timed_ ||
                    std::ranges::any_of(batch.calls, [](const Call& call) { return call.has(Call::kTimed); });
  if (!has_seen_timed_) return;
  for (const HostSample& one : batch.host_samples) {
    if (one.kind != HostSampleKind::TimedLaunch) continue;
    const Moment moment(one.start, one.thread);
    if (const auto launch = awaited_.extract(moment)) {
      add(moment, launch.mapped(), one.as<host_sample::TimedLaunch>());
    } else {
      unmatched_[moment] = one.as<host_sample::TimedLaunch>();
    }
  }
  std::vector<const Call*> calls(batch.calls.size());
  std::ranges::transform(batch.calls, calls.begin(), [](const Call& call) { return &call; });
  if (!std::ranges::is_sorted(calls, {}, &Call::end)) std::ranges::stable_sort(calls, {}, &Call::end);
  for (const Call* call : calls) follow(*call);
  unmatched_.clear();
}

bool SampledTimes::has_stopped(const Call& launch) {
  launches_since_timed_ = launch.has(Call::kTimed) ? 0 : launches_since_timed_ + 1;
  if (launches_since_timed_ == 0 || timed_at_ == 0) timed_at_ = launch.start;
  return launches_since_timed_ > policy::kLaunchesWithoutSample &&
         launch.start > timed_at_ + policy::kTimeWithoutSample;
}

// Long kernels tell more, but no one sample may outweigh the others. A kernel whose time varies tells less.
void SampledTimes::note_speed(Nanos own, const Times& times) {
  const double mean = times.mean;
  const double weight = (recent_usual_ > 0 ? std::min(mean, policy::kAlike * recent_usual_) : mean) /
                        (1 + times.variance / (mean * mean));
  const double shown = std::clamp(static_cast<double>(own) / mean, slowdown() / policy::kMaxSpeedChange,
                                  slowdown() * policy::kMaxSpeedChange);
  recent_ += weight * shown - recent_ / policy::kRecentSamples;
  recent_usual_ += weight - recent_usual_ / policy::kRecentSamples;
}

SampledTimes::Launch SampledTimes::take(const Call& launch) {
  const auto [times, level] = find(launch, std::exchange(latest_taken_, name_of(launch)));
  if (has_stopped(launch) || times == nullptr) return {};
  Launch result;
  if (const auto own =
          launch.has(Call::kTimed) ? own_times_.find({launch.start, launch.thread}) : own_times_.end();
      own != own_times_.end()) {
    result.own = own->second;
    note_speed(own->second, *times);
  }
  // One sample shows no spread, and one of another grid says little.
  const double spread = times->count > 1 ? std::sqrt(times->variance / (times->count - 1)) : 0;
  const double guess = level > kLastLevelWithGrid ? policy::kMinCauseShare
                       : times->count > 1         ? 0
                                                  : policy::kAlike;
  const double time = std::min(times->mean * slowdown(), static_cast<double>(kLatestTime));
  result.estimate = {
      std::max<Nanos>(static_cast<Nanos>(time), 1),
      static_cast<Nanos>(std::min(policy::kConfidence * spread + guess * time, time)) + policy::kSampleDoubt};
  return result;
}

void SampledTimes::forget_before(Nanos time) {
  own_times_.erase(own_times_.begin(), own_times_.lower_bound({time, 0}));
}

}  // namespace coldtrace
