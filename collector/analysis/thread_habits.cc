#include "collector/analysis/thread_habits.h"

namespace coldtrace {

void ThreadHabits::observe(const Link& link, const DeviceOp* work, const Load& load, Nanos longer,
                           bool cold) {
  follow_waking(link, load, longer, cold);
  if (drained_at_ != 0 || link.call.duration() >= kShortestPart / 4) follow_holds(link, work, cold);
}

bool ThreadHabits::was_held_up(const Call& call) const {
  const Interval interval{call.start, call.end};
  const ThreadTime time = process_.host.time_of(call.thread, interval);
  bool throttled = false;
  process_.host.each<reading::Throttled>(
      0, interval, [&](const Reading& /*one*/, reading::Throttled /*content*/) { throttled = true; });
  return 2 * (time.preempted + time.stolen + (throttled ? time.blocked : 0)) >= call.duration();
}

void ThreadHabits::follow_waking(const Link& link, const Load& load, Nanos longer, bool cold) {
  const Call& call = link.call;
  if (call.submits_work() && queue_.outstanding == 0) {
    const Nanos tracer = link.spans.empty() ? 0 : time_in(link.spans, SpanKind::Tracer, link.interval());
    waking_ = {link.key,  place_of(call), call.start, std::exchange(pause_, 0), call.duration() - tracer,
               load.delay};
    waking_is_spoilt_ = call.duration() >= kSmallestSpike && was_held_up(call);
  }
  if (!waking_) return;
  waking_is_spoilt_ = waking_is_spoilt_ || cold;
  waking_->device = std::min(waking_->device + longer, kLatestTime);
  waking_->usual_run = std::min(waking_->usual_run + load.run - longer, kLatestTime);
  if (!call.completes_wait()) return;
  waking_->length = call.end - waking_->at;
  // A copy that waits is as long as its data, and as the work ahead of it.
  if (call.start == waking_->at) waking_->key = make_key(waking_->key, call.bytes);
  if (!waking_is_spoilt_) process_.idle_wakes.add(*waking_);
  waking_.reset();
}

void ThreadHabits::follow_holds(const Link& link, const DeviceOp* work, bool cold) {
  constexpr size_t kMostUndealt = 32768;
  const Call& call = link.call;
  // Had the thread not waited, what it did next would have overlapped with the device's work.
  if (drained_at_ != 0 && (call.submits_work() || call.completes_wait())) {
    if (call.submits_work() && !holds_.empty() && pause_ == 0)
      holds_.back().time += std::clamp<Nanos>(call.start - drained_at_, 0, holds_.back().waited);
    drained_at_ = 0;
  }
  if (cold || call.runs_kernels() || call.kind == CallKind::Sync || call.kind == CallKind::Poll) return;
  // Without device times, a call that may be waiting for earlier work cannot be told from a slow one.
  if (!link.device_known && queue_.outstanding > 0) return;
  const Nanos earlier_work_end = std::clamp(process_.work_ends_at, call.start, call.end);
  const Nanos waited = process_.device_busy.covered(
      {call.start,
       work != nullptr ? std::clamp(work->start, call.start, earlier_work_end) : earlier_work_end});
  std::optional<Hold> hold = as_hold(call, work, waited);
  if (!hold || holds_.size() >= kMostUndealt) return;
  hold->time = std::max<Nanos>(hold->time - time_in(link.spans, SpanKind::Tracer, link.interval()), 0);
  holds_.push_back(*hold);
  const bool drained = waited >= kShortestPart && queue_.ends_at <= call.end && !call.has(Call::kBlocking);
  drained_at_ = drained ? call.end : 0;
}

void ThreadHabits::on_step(const Step& step, Nanos time, bool cold) {
  in_step_.clear();
  for (; !holds_.empty() && holds_.front().at < step.interval.end; holds_.pop_front()) {
    if (holds_.front().at >= step.interval.start) in_step_.push_back(holds_.front());
  }
  if (cold) in_step_.clear();
  process_.hidden_syncs.add(step, time, in_step_);
}

}  // namespace coldtrace
