#include "collector/analysis/step_judge.h"

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kMostWaitingParts = 65536;
constexpr size_t kMostStalls = 65536;

// Every gap between steps counts here, whatever it turns out to be, so the baseline can be kept at once.
Nanos working_time(const Suspect& suspect, const Step& step) {
  Nanos time = step.interval.length();
  for (const Part& part : suspect.parts) time -= is_pause(part) ? part.exposed : 0;
  return std::max<Nanos>(time, 0);
}

// True if no later knowledge could make the part count for anything but idleness.
bool is_cleared(const Part& part, const Suspect& suspect, uint64_t steps) {
  if (is_rare_gap(part, steps)) return false;
  if (!part.norm || part.calls_made != nullptr || part.tracer > kShortestPart || part.woken_late > 0)
    return false;
  constexpr uint64_t kWellKnown = 256;
  return excess_of(part) == 0 || (is_pause(part) && part.baseline->count() >= kWellKnown &&
                                  judge_pause(part, *suspect.pauses) == Pause::Idleness);
}

Interval when_lost(const Part& part) { return part.device_excess > 0 ? part.on_device : part.interval; }

// Deals a part's excess out to the claims on it.
void book(const Part& part, Nanos excess, Ledger& ledger) {
  if (part.blame != nullptr) {
    for (const CauseShare& claim : part.blame->claims) {
      ledger.book(claim.cause, std::min(claim.time, excess), claim.measured);
      excess -= std::min(claim.time, excess);
    }
  }
  ledger.book(Cause::Unknown, excess, false);
}

void take_causes(Ledger ledger, Stall& stall) {
  const Nanos ours = ledger.of(Cause::Tracer);
  stall.tracer += ours;
  stall.excess -= ours;
  if (2 * ours > stall.tracer)
    stall.tracer_measured = std::ranges::any_of(ledger.shares(), [](const CauseShare& share) {
      return share.cause == Cause::Tracer && share.measured;
    });
  ledger.strike(Cause::Tracer);
  stall.causes = ledger.shares();
}

// With no device times: whether the stall may still have been a plain wait, or hidden behind queued work.
bool may_be_device(const Stall& stall, const Part& worst) {
  const Cause cause = stall.cause();
  if (cause == Cause::HostBlocked || cause == Cause::HostBusy || stall.extra_call)
    return worst.behind_deep_queue;
  return worst.may_be_device && (cause == Cause::Unknown || cause == Cause::OtherThread ||
                                 cause == Cause::Allocation || cause == Cause::PageableCopy);
}

}  // namespace

Nanos StepJudge::consider(Suspect& suspect) {
  Nanos at_most = 0;
  const uint64_t steps = suspect.parts.empty() ? 0 : tally_.steps();
  for (const Part& part : suspect.parts)
    at_most += is_cleared(part, suspect, steps) ? 0 : part.exposed + part.tracer + part.device_excess;
  const bool doubt_remains =
      at_most >= kSmallestSpike && (!suspect.cold || tally_.is_steady(*suspect.step, suspect.thread));

  Baseline* baseline = nullptr;
  std::optional<Norm> norm;
  Nanos time = 0;
  if (suspect.step) {
    const Step& step = *suspect.step;
    time = working_time(suspect, step);
    if (!doubt_remains)
      tally_.add_time(step, suspect.thread, time, suspect.cold && !tally_.is_steady(step, suspect.thread));
    if (!suspect.cold) shifts_.observe(step, time);
    tally_.count(step, suspect.thread, suspect.cold);
    baseline = step_baselines_.find_or_add(step.key);
    if (baseline != nullptr && doubt_remains) norm = baseline->settled();
    if (baseline != nullptr && !suspect.cold) baseline->add(time);
  }
  if (!doubt_remains) return time;
  waiting_parts_ += suspect.parts.size();
  waiting_.push_back({suspect, baseline, norm});
  if (waiting_parts_ > kMostWaitingParts) judge_all();
  return time;
}

// All the time of a call or gap that the typical step lacks is excess, however usual it is for that one.
Nanos StepJudge::extra_time(const Part& part, const Suspect& suspect) const {
  if (!suspect.step || part.interval.start <= tally_.steady_since()) return 0;
  constexpr uint64_t kRecurs = 3;
  const bool extra = part.calls_made != nullptr
                         ? 2 * *part.calls_made < tally_.steps()
                         : is_rare_gap(part, tally_.steps()) && part.baseline->count() >= kRecurs;
  return extra ? part.exposed : 0;
}

void StepJudge::judge(const Waiting& waiting) {
  const Suspect& suspect = waiting.suspect;
  Stall stall{.thread = suspect.thread};
  Nanos stalled_pauses = 0;
  Nanos doubtful_pauses = 0;
  Nanos worst = 0;
  const Part* worst_part = nullptr;
  Nanos on_device = 0;
  Ledger ledger;
  for (const Part& part : suspect.parts) {
    Pause pause = is_pause(part) ? judge_pause(part, *suspect.pauses) : Pause::Stall;
    const Nanos extra = extra_time(part, suspect);
    const Nanos excess =
        pause == Pause::Idleness ? part.woken_late : std::max({extra, excess_of(part), part.device_excess});
    if (2 * part.woken_late > excess) pause = Pause::Stall;
    book(part, excess, ledger);
    on_device += part.device_excess;
    if (is_pause(part)) (pause == Pause::Stall ? stalled_pauses : doubtful_pauses) += excess;
    stall.excess += excess;
    stall.tracer += part.tracer;
    if (excess + part.tracer >= kSmallestSpike) stall.long_parts.push_back(when_lost(part));
    if (excess + part.tracer <= worst) continue;
    worst = excess + part.tracer;
    stall.interval = when_lost(part);
    stall.blame = part.blame;
    stall.place = part.place;
    stall.tracer_measured = part.tracer_measured;
    stall.extra_call = extra > 0 && !part.place.is_gap;
    // A sweep frees and allocates between its phases, but never twice alike.
    stall.doubtful = pause == Pause::Doubtful || pause == Pause::Routine ||
                     (stall.extra_call && (part.seen_alike == nullptr || *part.seen_alike < 2));
    stall.without_device_times = part.without_device_times;
    worst_part = &part;
    stall.is_routine = pause == Pause::Routine;
  }

  take_causes(ledger, stall);
  if (stall
          .extra_call) {  // The first brought the rest on, as emptying a cache does the allocations after it.
    const auto first = std::ranges::find_if(suspect.parts, [&](const Part& part) {
      return !part.place.is_gap && 16 * extra_time(part, suspect) > worst;
    });
    if (first != suspect.parts.end()) stall.place = first->place;
  }
  stall.may_be_device = worst_part != nullptr && may_be_device(stall, *worst_part);
  stall.time = stall.interval.length();
  stall.typical = stall.time - stall.lost();
  if (suspect.step) {
    const Nanos sure_time = working_time(suspect, *suspect.step) + stalled_pauses;
    tally_.add_time(*suspect.step, suspect.thread, sure_time, false);
    stall.step_start = suspect.step->interval.start;
    stall.step_index = suspect.step_index;
    stall.time = sure_time + doubtful_pauses;
    stall.typical = stall.time - stall.lost();
    if (const Baseline* baseline = waiting.step_baseline; baseline != nullptr && baseline->count() > 2) {
      // A part that is slow once in every step stands out among its key, but costs the step nothing.
      stall.typical = (waiting.step_norm ? *waiting.step_norm : baseline->early()).median;
      // When the host runs ahead, a kernel that runs long holds up some later step.
      stall.time = std::max(stall.time, stall.typical + on_device);
      stall.tracer = std::clamp<Nanos>(stall.time - stall.typical, 0, stall.tracer);
      // Extra calls bring short gaps with them, which no part holds.
      const Nanos at_most = stall.extra_call ? stall.excess + stall.excess / 4 : stall.excess;
      stall.excess = std::clamp<Nanos>(stall.time - stall.typical - stall.tracer, 0, at_most);
    }
  }
  stall.fit_causes();
  if (stall.lost() >= std::max(kSmallestSpike, (stall.time - stall.lost()) / 4))
    stalls_.push_back(std::move(stall));
}

void StepJudge::judge_all() {
  for (const Waiting& waiting : waiting_) judge(waiting);
  waiting_.clear();
  waiting_parts_ = 0;
  if (stalls_.size() <= kMostStalls) return;
  std::ranges::stable_sort(stalls_, std::greater(), &Stall::lost);
  stalls_left_out_ += stalls_.size() - kMostStalls / 2;
  stalls_.resize(kMostStalls / 2);
}

std::vector<Stall> StepJudge::finish() {
  judge_all();
  return std::move(stalls_);
}

}  // namespace coldtrace
