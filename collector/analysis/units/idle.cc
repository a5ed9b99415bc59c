#include "collector/analysis/units/idle.h"

#include <cmath>

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxPositions = 4096;

constexpr int kSizesPerDoubling = 8;

int size_of(Nanos asleep) {
  return static_cast<int>(kSizesPerDoubling * std::log2(static_cast<double>(asleep + 1)));
}

bool is_between_steps(const Segment& segment) { return segment.leads_step || segment.is_drained; }

bool is_sampled(Pause pause) {
  return pause != Pause::None && pause != Pause::Unknown && pause != Pause::NewThread;
}

// A thread that takes over unfinished work is being woken, and is not idle.
bool may_await_next_step(const Segment& segment) {
  return segment.leads_step && (segment.is_drained || !segment.is_handover);
}

bool lacks_evidence(const Segment& segment) {
  return !segment.is_named && !segment.is_usual_work &&
         ((segment.pause == Pause::Unknown && may_await_next_step(segment)) ||
          segment.pause == Pause::NewThread);
}

bool is_undecided(const Segment& segment) {
  return lacks_evidence(segment) && policy::is_most(segment.asleep(), segment.time() - segment.interrupted());
}

// Makes up to `most` of the time asleep idle, leaving any excess if `keeps_excess`.
void make_idle(Segment& segment, Unit& unit, Nanos most, bool keeps_excess) {
  for (Segment::Share& share : segment.shares) {
    const bool is_waking = share.cause == Cause::HostBusy && segment.pause == Pause::Outside;
    if (share.cause != Cause::HostBlocked && share.cause != Cause::Unknown && !is_waking) continue;
    const Nanos idle =
        std::min(is_waking ? policy::kCostOfWaiting : most, share.time - (keeps_excess ? share.excess : 0));
    most -= idle;
    share.time -= idle;
    share.excess = std::min(share.excess, share.time);
    share.above_median = std::min(share.above_median, share.time);
    unit.host -= idle;
    unit.idle += idle;
    segment.idle += idle;
  }
}

}  // namespace

Pause IdleRules::likely_kind(const Segment& segment, Nanos asleep) const {
  const auto found = sampled_.find(segment.position);
  if (found == sampled_.end()) return Pause::Unknown;
  const Kinds& kinds = found->second;
  const auto distance = [size = size_of(asleep)](const auto& kind) { return std::abs(kind.first - size); };
  if (const auto nearest = std::ranges::min_element(kinds, {}, distance);
      distance(*nearest) <= kSizesPerDoubling * std::log2(policy::kLikePause))
    return nearest->second;
  // Requests and batches come at all sorts of intervals.
  const auto has = [&](Pause pause) {
    return std::ranges::any_of(kinds, [pause](const auto& kind) { return kind.second == pause; });
  };
  if (has(Pause::Input) && segment.evidence.wait != Wait::None) return Pause::Input;
  return has(Pause::Outside) ? Pause::Outside : Pause::Unknown;
}

// Without its excess, the pause may be an ordinary step's wait for something else.
bool IdleRules::usually_sleeps(const Segment& segment) const {
  Nanos usual = 0;
  for (const Segment::Share& share : segment.shares)
    usual +=
        share.cause == Cause::HostBlocked || share.cause == Cause::Unknown ? share.time - share.excess : 0;
  return likely_kind(segment, usual) == Pause::Sleep ||
         (may_await_next_step(segment) && policy::is_most(usual, segment.time() - segment.excess()));
}

void IdleRules::keep_initialisation(Unit& unit, const IntervalSet& cold) {
  for (Segment& segment : unit.segments) {
    if (segment.pause == Pause::Outside && segment.evidence.wait != Wait::Input &&
        policy::is_nearly_all(cold.covered(segment.interval), segment.interval.length())) {
      segment.pause = Pause::Input;
      segment.outside = 0;
    }
  }
}

void IdleRules::take_outside_waits(std::span<Unit> units) {
  for (const Unit& unit : units) {
    for (const Segment& segment : unit.segments) {
      if (is_sampled(segment.pause) &&
          (sampled_.size() < kMaxPositions || sampled_.contains(segment.position)))
        sampled_[segment.position][size_of(segment.asleep() + segment.time_of(Cause::ChildProcess))] =
            segment.pause;
    }
  }
  for (Unit& unit : units) {
    for (Segment& segment : unit.segments) {
      if (segment.pause == Pause::None) continue;
      if (segment.pause == Pause::Unknown) segment.pause = likely_kind(segment, segment.asleep());
      if (segment.leads_step && segment.pause != Pause::Held && segment.pause != Pause::Input)
        unit.pause = std::max(unit.pause, segment.asleep());
      if (is_between_steps(segment))
        make_idle(segment, unit, segment.pause == Pause::Outside ? kLatestTime : segment.outside, false);
    }
  }
}

void IdleRules::take_usual_sleeps(Unit& unit) const {
  for (Segment& segment : unit.segments) {
    if (segment.pause == Pause::Unknown && segment.asleep() > segment.excess()) {
      // A loop that has been seen waiting for its input there does so briefly in other steps.
      const auto kinds = sampled_.find(segment.position);
      if (kinds != sampled_.end() &&
          std::ranges::any_of(kinds->second, [](const auto& kind) { return kind.second == Pause::Input; }))
        segment.pause = Pause::Input;
    }
    if (is_undecided(segment) || (segment.pause == Pause::Sleep && !segment.is_named &&
                                  is_between_steps(segment) && usually_sleeps(segment)))
      make_idle(segment, unit, kLatestTime, true);
  }
}

bool IdleRules::may_yet_be_idle(const Unit& unit) {
  return std::ranges::any_of(
      unit.segments, [](const Segment& segment) { return is_undecided(segment) && segment.asleep() > 0; });
}

void IdleRules::take_frequent_pauses(std::span<Unit* const> units, Nanos span) {
  std::vector<Unit*> paused;
  Nanos total = 0;
  for (Unit* unit : units) {
    if (!may_yet_be_idle(*unit)) continue;
    paused.push_back(unit);
    for (const Segment& segment : unit->segments) total += is_undecided(segment) ? segment.asleep() : 0;
  }
  const bool is_frequent = paused.size() >= policy::kSteadySteps
                               ? ratio(total, span) >= policy::kFrequentPauses
                               : paused.size() > 1 && ratio(total, span) >= policy::kNearlyAllPauses;
  if (!is_frequent) return;
  // Those that have a like one the commonest number of steps before or after them recur, and are stalls.
  std::map<uint64_t, size_t> distances;
  for (size_t index = 1; index < paused.size(); ++index)
    ++distances[paused[index]->index - paused[index - 1]->index];
  const auto [period, count] =
      *std::ranges::max_element(distances, {}, [](const auto& entry) { return entry.second; });
  if (period > 1 && count >= policy::kMinRepeats && policy::is_most(count, paused.size())) return;
  for (Unit* unit : paused) {
    for (Segment& segment : unit->segments) {
      if (is_undecided(segment)) make_idle(segment, *unit, kLatestTime, false);
    }
  }
}

void IdleRules::take_pauses_outside_loops(Unit& stretch) {
  for (Segment& segment : stretch.segments) {
    if (segment.is_drained && segment.pause != Pause::Held && segment.pause != Pause::Input &&
        segment.pause != Pause::None)
      make_idle(segment, stretch, kLatestTime, false);
  }
}

}  // namespace coldtrace
