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
bool is_cleared(const Part& part, const Suspect& suspect) {
  if (!part.norm || part.calls_made != nullptr || part.tracer > kShortestPart) return false;
  constexpr uint64_t kWellKnown = 256;
  return excess_of(part) == 0 || (is_pause(part) && part.baseline->count() >= kWellKnown &&
                                  judge_pause(part, *suspect.pauses) == Pause::Idleness);
}

}  // namespace

void StepJudge::consider(Suspect& suspect) {
  Nanos at_most = 0;
  for (const Part& part : suspect.parts)
    at_most += is_cleared(part, suspect) ? 0 : part.exposed + part.tracer;
  const bool doubt_remains =
      at_most >= kSmallestSpike && (!suspect.cold || tally_.is_steady(*suspect.step, suspect.thread));

  Baseline* baseline = nullptr;
  std::optional<Norm> norm;
  if (suspect.step) {
    const Step& step = *suspect.step;
    const Nanos time = working_time(suspect, step);
    // Start-up would swamp the percentiles; a first call after warm-up belongs in them.
    if (!doubt_remains && (!suspect.cold || tally_.is_steady(step, suspect.thread))) {
      tally_.add_time(step, suspect.thread, time);
    }
    tally_.count(step, suspect.thread, suspect.cold);
    baseline = step_baselines_.find_or_add(step.key);
    if (baseline != nullptr && doubt_remains) norm = baseline->settled();
    if (baseline != nullptr && !suspect.cold) baseline->add(time);
  }
  if (!doubt_remains) return;
  waiting_parts_ += suspect.parts.size();
  waiting_.push_back({suspect, baseline, norm});
  if (waiting_parts_ > kMostWaitingParts) judge_all();
}

// All the time of a call that the typical step lacks is excess, however usual it is for that call.
Nanos StepJudge::extra_time(const Part& part, const Suspect& suspect) const {
  const bool extra = part.calls_made != nullptr && suspect.step &&
                     part.interval.start > tally_.steady_since() && 2 * *part.calls_made < tally_.steps();
  return extra ? part.exposed : 0;
}

void StepJudge::judge(const Waiting& waiting) {
  const Suspect& suspect = waiting.suspect;
  Stall stall{.thread = suspect.thread};
  Nanos stalled_pauses = 0;
  Nanos doubtful_pauses = 0;
  Nanos worst = 0;
  for (const Part& part : suspect.parts) {
    const Pause pause = is_pause(part) ? judge_pause(part, *suspect.pauses) : Pause::Stall;
    const Nanos extra = extra_time(part, suspect);
    const Nanos excess = pause == Pause::Idleness ? 0 : std::max(extra, excess_of(part));
    if (is_pause(part)) (pause == Pause::Doubtful ? doubtful_pauses : stalled_pauses) += excess;
    stall.excess += excess;
    stall.tracer += part.tracer;
    if (excess + part.tracer <= worst) continue;
    worst = excess + part.tracer;
    stall.interval = part.interval;
    stall.place = part.place;
    stall.tracer_measured = part.tracer_measured;
    stall.extra_call = extra > 0;
    // A sweep frees and allocates between its phases, but never twice alike.
    stall.doubtful =
        pause == Pause::Doubtful || (extra > 0 && (part.seen_alike == nullptr || *part.seen_alike < 2));
    stall.without_device_times = part.without_device_times;
    stall.may_be_device = part.may_be_device;
  }

  stall.time = stall.interval.length();
  stall.typical = stall.time - stall.lost();
  if (suspect.step) {
    const Nanos sure_time = working_time(suspect, *suspect.step) + stalled_pauses;
    tally_.add_time(*suspect.step, suspect.thread, sure_time);
    stall.step_index = suspect.step_index;
    stall.time = sure_time + doubtful_pauses;
    stall.typical = stall.time - stall.lost();
    if (const Baseline* baseline = waiting.step_baseline; baseline != nullptr && baseline->count() > 2) {
      // A part that is slow once in every step stands out among its key, but costs the step nothing.
      stall.typical = (waiting.step_norm ? *waiting.step_norm : baseline->early()).median;
      stall.tracer = std::clamp<Nanos>(stall.time - stall.typical, 0, stall.tracer);
      stall.excess = std::clamp<Nanos>(stall.time - stall.typical - stall.tracer, 0, stall.excess);
    }
  }
  if (stall.lost() >= std::max(kSmallestSpike, (stall.time - stall.lost()) / 4)) stalls_.push_back(stall);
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
