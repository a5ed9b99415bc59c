#pragma once

#include <algorithm>
#include <optional>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/intervals.h"
#include "collector/events/host_samples.h"

namespace coldtrace {

// What NVML said of a process's GPUs during its run.
class GpuRecord {
 public:
  void add(const HostSample& state) {
    constexpr size_t kMaxKept = 1U << 16;
    states_.insert(std::ranges::upper_bound(states_, state.end, {}, &HostSample::end), state);
    if (states_.size() > kMaxKept) states_.pop_front();
    const auto content = state.as<host_sample::GpuState>();
    fastest_ = std::max(fastest_, content.clock_mhz);
    if (content.processes != 0) fewest_processes_ = std::min(fewest_processes_, content.processes);
  }

  void forget_before(Nanos time) {
    states_.erase(states_.begin(), std::ranges::lower_bound(states_, time, {}, &HostSample::end));
  }

  // Of the states in that time and next to it, the one with the most processes, if there were several.
  std::optional<host_sample::GpuState> shared(Interval interval) const {
    const auto state = extreme(interval, [](const host_sample::GpuState& one) { return one.processes; });
    return state && state->processes > 1 ? state : std::nullopt;
  }
  // A process that holds a context all along may well be idle. One that came or went was at work.
  bool is_newcomer(const host_sample::GpuState& state) const { return state.processes > fewest_processes_; }

  // Likewise the one with the lowest clock, if that is well below the run's highest.
  std::optional<host_sample::GpuState> slowed(Interval interval) const {
    const auto state = extreme(interval, [](const host_sample::GpuState& one) { return -one.clock_mhz; });
    return state && state->clock_mhz > 0 &&
                   static_cast<double>(state->clock_mhz) <
                       (1 - policy::kAlike) * static_cast<double>(fastest_)
               ? state
               : std::nullopt;
  }

 private:
  std::optional<host_sample::GpuState> extreme(Interval interval,
                                               int64_t (*score)(const host_sample::GpuState&)) const {
    std::optional<host_sample::GpuState> best;
    for (auto next = std::ranges::lower_bound(states_, interval.start - policy::kGpuReadingReach, {},
                                              &HostSample::end);
         next != states_.end() && next->end <= interval.end + policy::kGpuReadingReach; ++next) {
      const auto state = next->as<host_sample::GpuState>();
      if (!best || score(state) > score(*best)) best = state;
    }
    return best;
  }

  std::deque<HostSample> states_;
  int64_t fastest_ = 0;
  int64_t fewest_processes_ = INT64_MAX;
};

}  // namespace coldtrace
