#include "collector/analysis/investigator.h"

#include "collector/analysis/attribution.h"
#include "collector/analysis/causes/managed_memory.h"
#include "collector/analysis/causes/peer_wait.h"
#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

// The host's writes come just before the step that uses them.
constexpr Nanos kJustBefore = 10 * kMillisecond;
constexpr uint64_t kHabitOfWaiting = 4;  // waits

// A server sleeps much the same way, but a training loop has work that it cannot get at.
bool waits_for_data(const Link& link, const Definitions& definitions) {
  return std::ranges::any_of(link.spans, [&](const Span& span) {
    return span.has_stack() && span.end > link.gap.start &&
           what_is_doing(definitions.find_site(span.subject)).loads_data;
  });
}

}  // namespace

Interval Investigator::run_up_to(const Call& call) const {
  return {std::min(queue_.last_wait_end, call.start - kJustBefore), call.start};
}

Nanos Investigator::queue_full_time(const Link& link) const {
  const Nanos full = time_in(link.spans, SpanKind::QueueFull, link.interval());
  return full > 0 ? std::min(full, process_.device_busy.covered(link.interval())) : 0;
}

Nanos Investigator::wait_for_tracer(const Link& link) const {
  std::optional<Interval> work = process_.hidden_work.tracer_work_beside(link.interval(), link.call.thread);
  if (!work) return 0;
  // The tracer may itself have been waiting, for a call of the program's that ran meanwhile.
  if (const auto holder = process_.long_calls.heavy_call_ending_with(*work)) {
    const Interval both{std::max(holder->interval.start, work->start), holder->interval.end};
    if (2 * process_.host.time_of(holder->thread, both).running >= work->length()) work->start = both.end;
  }
  return overlap(link.interval(), *work);
}

void Investigator::weigh(const Link& link, Part& part) const {
  if (part.interval.length() < kSmallestSpike) return;
  const Call& call = link.call;
  if (!part.place.is_gap) {
    part.exposed += queue_full_time(link);
    // The GPU's being busy with another thread's work is no excuse if that thread has locked this one out.
    if (queue_.ends_at != 0 && process_.long_calls.culprit(call, part.interval, false) &&
        !waits_for_every_stream(process_.definitions.name(call.api))) {
      const Nanos own_work =
          std::min(queue_.load.run, std::max<Nanos>(queue_.ends_at - call.start, 0)) + link.own_work.length();
      part.exposed = std::max(part.exposed, call.duration() - own_work - part.tracer);
      part.time = std::max(part.time, part.exposed);
    }
    if (part.tracer < kSmallestSpike) return;
  }
  const ThreadTime time = process_.host.time_of(call.thread, part.interval);
  // The tracer's work takes microseconds, but can be preempted like any other.
  const Nanos not_ours = std::clamp<Nanos>(time.preempted + time.stolen - part.exposed, 0, part.tracer);
  part.tracer -= not_ours;
  part.exposed += not_ours;
  part.time += not_ours;
  if (!part.place.is_gap) return;

  const Wait wait = time.blocked > 0 ? process_.host.wait_in(call.thread, part.interval) : Wait::None;
  if (5 * (time.running + time.preempted + time.stolen) >= 4 * part.interval.length()) {
    part.spent = Spent::Working;
  } else if (wait == Wait::Disk || wait == Wait::Child || wait == Wait::Lock || wait == Wait::Output ||
             waits_for_data(link, process_.definitions)) {
    part.spent = Spent::Held;
  } else if (2 * time.blocked >= part.interval.length()) {
    part.spent = Spent::Asleep;
  }
  part.woken_late = time.preempted >= kMillisecond ? std::min(time.preempted, part.exposed) : 0;
}

void Investigator::blame(const Link& link, Part& part, Nanos idle_before) {
  const Call& call = link.call;
  const bool is_gap = part.place.is_gap;
  const bool is_usual = part.norm && excess_of(part) == 0;
  const bool is_rare = is_rare_gap(part, process_.judge.tally().steps());
  const bool may_count = !is_usual || is_rare || part.calls_made != nullptr || part.woken_late > 0;
  if ((part.exposed < 2 * kShortestPart && part.calls_made == nullptr) || (!may_count && !is_gap)) return;
  if (!may_count) {
    usual_sleep_[part.baseline] = process_.host.time_of(call.thread, part.interval).blocked;
    return;
  }

  // Until the device has done the work, the thread's own state costs nothing.
  const bool waits = is_gap || call.kind == CallKind::Sync || call.kind == CallKind::Poll;
  const Nanos work_end = queue_.ends_at != 0 ? queue_.ends_at : process_.work_ends_at;
  const Interval tail{
      waits ? std::clamp(work_end, part.interval.start, part.interval.end) : part.interval.start,
      part.interval.end};
  Scene scene{call,          is_gap,
              part.interval, tail,
              process_.host, process_.definitions,
              link.spans,    process_.host.time_of(call.thread, tail)};
  scene.device_delay = queue_.exposed_time(process_, {part.interval.start, tail.start}, true);
  scene.culprit = process_.long_calls.culprit(call, part.interval, is_gap);
  scene.is_pageable = link.is_pageable;
  // A thread that makes calls to wait does not do its waiting between them.
  scene.may_be_device = part.may_be_device && (!is_gap || link.waits.count() < kHabitOfWaiting);
  if (!is_gap && !part.without_device_times) scene.queue_full = queue_full_time(link);
  if (!is_gap && part.may_be_device && call.runs_kernels() && !scene.culprit)
    scene.queue_full = scene.time.running + scene.time.blocked;
  if (const auto sleep = usual_sleep_.find(part.baseline);
      sleep != usual_sleep_.end() && part.norm && !is_rare)
    scene.time.blocked -= std::min({sleep->second, part.norm->median, scene.time.blocked});
  scene.run_up = run_up_to(call);
  scene.has_managed_memory = process_.has_managed_memory;
  scene.left = part.exposed;
  scene.blame.idle_before = idle_before;
  part.blame = std::make_shared<const Blame>(attribute(std::move(scene)));
}

std::optional<Cause> Investigator::known_reason_to_run_long(const Call& call) const {
  if (causes::is_collective(process_.definitions.name(call.subject))) return Cause::PeerWait;

  if (process_.has_managed_memory && causes::major_faults(process_.host, call.thread, run_up_to(call)) > 0)
    return Cause::ManagedMemory;
  return std::nullopt;
}

Nanos Investigator::time_work(const Link& link, const Load& load, Nanos idle_before,
                              std::optional<Part>& stall) {
  const Nanos for_same_work = process_.usual_runs.add(load.with_scalars, load.run);
  const Nanos for_same_shape = process_.usual_runs.add(load.shapes, load.run);
  const Nanos usual = for_same_work != 0 ? for_same_work : for_same_shape;
  const Nanos excess = for_same_work != 0 ? std::max<Nanos>(load.run - usual, 0) : 0;
  if (usual == 0 || load.run < 2 * usual + kSmallestSpike || !link.call.runs_kernels()) return excess;

  // With other arguments it may have been more work, unless something else speaks for a stall.
  const std::optional<Cause> reason = known_reason_to_run_long(link.call);
  if (!reason && for_same_work == 0) return excess;
  Blame blame{
      {{reason.value_or(Cause::DeviceSlow), load.run - usual, !reason}}, {.ran_long = true}, idle_before};
  stall = Part{.interval = link.interval(),
               .place = {link.call.api, link.call.subject, link.call.stack},
               .on_device = link.own_work,
               .device_excess = load.run - usual,
               .blame = std::make_shared<const Blame>(std::move(blame))};
  return excess;
}

}  // namespace coldtrace
