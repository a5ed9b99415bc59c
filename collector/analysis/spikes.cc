#include "collector/analysis/spikes.h"

#include <algorithm>
#include <cmath>

#include "collector/analysis/spike_finding.h"
#include "collector/analysis/spike_trains.h"

namespace coldtrace {
namespace {

// Every machine has hiccups below this now and then.
constexpr Nanos kSeriousSpike = 500 * kMicrosecond;
constexpr Nanos kSeriousAlone = 5 * kMillisecond;
constexpr ptrdiff_t kSeriousCount = 3;
constexpr Nanos kSeriousShareOfRun = 1000;  // one part in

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
  if (std::ranges::all_of(train.stalls, &Stall::is_routine)) return false;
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
  return std::ranges::count_if(stalls, stands_out) >= kSeriousCount &&
         finding.lost >= run_length / kSeriousShareOfRun;
}

// These are the doing of one place in the program. The rest strike wherever the thread happens to be.
bool has_a_place(Cause cause) {
  return cause == Cause::HostBusy || cause == Cause::HostBlocked || cause == Cause::PageFaults ||
         cause == Cause::PageableCopy;
}

// A kernel that runs long for no known reason may have had more to do.
bool is_only_a_note(const Stall& stall) {
  return stall.cause() == Cause::Tracer || stall.cause() == Cause::QueueFull ||
         (stall.cause() == Cause::DeviceSlow && stall.clues().ran_long);
}

// One of the places where a thread was seen blocked, and how long it typically stays there.
using Sleeper = std::pair<StackId, Nanos>;

std::vector<Sleeper> find_sleepers(const std::vector<Stall>& stalls) {
  std::map<StackId, std::vector<Nanos>> lengths;
  for (const Stall& stall : stalls) {
    if (stall.cause() == Cause::HostBlocked && stall.clues().where != 0)
      lengths[stall.clues().where].push_back(stall.lost());
  }
  std::vector<Sleeper> sleepers;
  for (auto& [where, times] : lengths) {
    std::ranges::sort(times);
    const Nanos typical = times[times.size() / 2];
    // One wait may be seen under several stacks, so only its length tells it from another.
    const auto is_alike = [&](const Sleeper& other) {
      return 2 * std::min(other.second, typical) > std::max(other.second, typical);
    };
    if (times.size() >= 2 && std::ranges::none_of(sleepers, is_alike)) sleepers.emplace_back(where, typical);
  }
  return sleepers;
}

// Not every stall is seen, so each goes by its length.
StackId sleeper_of(const Stall& stall, const std::vector<Sleeper>& sleepers) {
  const auto distance = [&](const Sleeper& one) {
    return std::abs(std::log(static_cast<double>(one.second) / static_cast<double>(stall.lost())));
  };
  return sleepers.empty() ? 0 : std::ranges::min(sleepers, {}, distance).first;
}

class SpikeFinder {
 public:
  explicit SpikeFinder(const SpikeContext& context) : context_(context) {}

  void take_group(Cause cause, std::vector<Stall> stalls) {
    if (is_only_a_note(stalls.front())) return take_notes(cause, std::move(stalls));
    if (cause == Cause::PythonGc || cause == Cause::CpuQuota) return take_as_one(std::move(stalls));
    if (has_a_place(cause)) stalls = take_by_place(std::move(stalls));
    take_periodic(stalls);
    std::vector<Stall> sporadic;
    for (Stall& stall : stalls) (stands_out(stall) ? sporadic : minor_).push_back(std::move(stall));
    if (!sporadic.empty()) add_sporadic(sporadic);
  }

  Spikes finish() {
    if (!minor_.empty()) result_.findings.push_back(fold(minor_, std::nullopt, context_));
    return std::move(result_);
  }

 private:
  void take_notes(Cause cause, std::vector<Stall> stalls) {
    // Work that is heavier in every so many steps is the program's plan.
    for (const SpikeTrain& train :
         cause == Cause::DeviceSlow ? take_trains(stalls) : std::vector<SpikeTrain>()) {
      if (!train.period.steps) result_.findings.push_back(fold(train.stalls, train.period, context_));
    }
    if (!stalls.empty()) result_.findings.push_back(fold(stalls, std::nullopt, context_));
  }

  // One mechanism with one remedy. It has a period only if a beat holds most of its time.
  void take_as_one(std::vector<Stall> stalls) {
    add_sporadic(stalls);
    Finding& finding = result_.findings.back();
    for (const SpikeTrain& train : take_trains(stalls)) {
      if (2 * fold(train.stalls, train.period, context_).lost > finding.lost)
        std::get<Spike>(finding.detail).period = train.period;
    }
  }

  void take_periodic(std::vector<Stall>& stalls) {
    for (const SpikeTrain& train : take_trains(stalls)) {
      Finding& finding = result_.findings.emplace_back(fold(train.stalls, train.period, context_));
      if (!is_serious(train, finding, context_.run_length)) continue;
      finding.severity = Severity::Warning;
      std::ranges::copy_if(train.stalls, std::back_inserter(result_.confirmed), &Stall::doubtful);
    }
  }

  void add_sporadic(const std::vector<Stall>& stalls) {
    Finding& finding = result_.findings.emplace_back(fold(stalls, std::nullopt, context_));
    if (is_serious(stalls, finding, context_.run_length)) finding.severity = Severity::Warning;
  }

  // Returns what no one place accounts for, in order.
  std::vector<Stall> take_by_place(std::vector<Stall> stalls) {
    constexpr size_t kMostPlaces = 4;
    std::map<Place, std::vector<Stall>> places;
    const std::vector<Sleeper> sleepers = find_sleepers(stalls);
    for (Stall& stall : stalls)
      places[{stall.place.api, stall.place.kernel, sleeper_of(stall, sleepers), stall.place.is_gap}]
          .push_back(std::move(stall));
    std::vector<Stall> rest;
    for (auto& [place, there] : places) {
      // A timer's handler strikes everywhere, and its beat shows only in all of them together.
      if (places.size() > 1 && places.size() <= kMostPlaces) take_periodic(there);
      std::ranges::move(there, std::back_inserter(rest));
    }
    std::ranges::stable_sort(rest, {}, [](const Stall& stall) { return stall.interval.start; });
    return rest;
  }

  const SpikeContext& context_;
  Spikes result_;
  std::vector<Stall> minor_;
};

}  // namespace

Spikes find_spikes(std::vector<Stall> stalls, const SpikeContext& context) {
  std::map<std::pair<Cause, bool>, std::vector<Stall>> groups;
  for (Stall& stall : stalls) {
    if (!is_set_up(stall, context.steady_since))
      groups[{stall.cause(), is_only_a_note(stall)}].push_back(std::move(stall));
  }
  SpikeFinder finder(context);
  for (auto& [key, group] : groups) finder.take_group(key.first, std::move(group));
  return finder.finish();
}

}  // namespace coldtrace
