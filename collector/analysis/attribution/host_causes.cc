#include "collector/analysis/attribution/host_causes.h"

#include "collector/analysis/attribution/causes/host_blocked.h"
#include "collector/analysis/attribution/causes/python_gil.h"
#include "collector/analysis/attribution/rules.h"

namespace coldtrace {

AttributionInput HostCauses::input_for(Interval interval, Interval tail, ThreadId thread, bool is_gap) const {
  const Call& call = context_.call;
  return {.call = call,
          .is_gap = is_gap,
          .thread = thread,
          .interval = interval,
          .tail = tail,
          .host = process_.host,
          .definitions = process_.definitions,
          .spans = context_.spans,
          .time = process_.host.time_of(thread, tail),
          .tracer = time_in(context_.spans, SpanKind::Tracer, tail),
          .culprit = process_.long_calls.culprit(call, interval, is_gap),
          .run_up = {call.start - policy::kCounterInterval, call.start},
          .has_managed_memory = process_.has_managed_memory,
          .left = tail.length()};
}

Segment HostCauses::explain_gap(Interval gap, ThreadId thread) const {
  AttributionInput input =
      input_for(gap, {std::clamp(lane_.queue.ends_at(), gap.start, gap.end), gap.end}, thread, true);
  const std::vector<Span> samples =
      thread != context_.call.thread ? process_.spans.samples_in(thread, gap) : std::vector<Span>();
  if (thread != context_.call.thread) input.spans = samples;
  // A lane that makes calls to wait does not do its waiting between them.
  input.may_be_device = lane_.queue.is_unknown && lane_.queue.waits < policy::kMinSamples;
  input.is_drained = lane_.queue.outstanding == 0;
  return attribute(std::move(input));
}

std::vector<Nanos> HostCauses::changes_of_wait(Interval gap, ThreadId thread) const {
  std::vector<Nanos> changes;
  if (gap.length() < 2 * policy::kMinCountedWait) return changes;
  const AttributionInput input = input_for(gap, gap, thread, true);
  const std::vector<Interval> spells = causes::blocked_spells(input);
  std::optional<Pause> latest;
  Interval latest_spell;
  for (const StackSample& sample : spells.empty() ? std::vector<StackSample>() : samples_in(input)) {
    if (!sample.is_blocked() || sample.waits_for_gil()) continue;
    const auto found = std::ranges::find_if(
        spells, [&](Interval one) { return one.start <= sample.time && sample.time <= one.end; });
    const Interval spell = found != spells.end() ? *found : Interval{sample.time, sample.time};
    const Pause pause = causes::classify_wait(sample, input).second;
    const bool is_brief = found != spells.end() && spell.length() < policy::kMinCountedWait;
    if (pause == Pause::Unknown || (is_brief && pause != Pause::Input)) continue;
    if (latest && pause != latest && spell.start >= latest_spell.end) {
      // The host's work between two waits goes with a loader, whose forks are part of its wait.
      const bool ends_earlier = latest_spell.length() > 0 && (pause == Pause::Input || spell.length() == 0);
      if (ends_earlier || spell.length() > 0)
        changes.push_back(ends_earlier ? latest_spell.end : spell.start);
    }
    latest = pause;
    latest_spell = spell;
  }
  return changes;
}

Nanos HostCauses::wait_for_tracer(Interval call) const {
  std::optional<Interval> work = process_.spans.tracer_work_beside(call, context_.call.thread);
  if (!work) return 0;
  // The tracer may itself have been waiting, for a call of the program's that ran meanwhile.
  if (const auto holder = process_.long_calls.heavy_call_ending_with(*work)) {
    const Interval both{std::max(holder->interval.start, work->start), holder->interval.end};
    if (policy::is_most(process_.host.time_of(holder->thread, both).running, work->length()))
      work->start = both.end;
  }
  return overlap(call, *work);
}

Segment HostCauses::explain_call(Interval call, Nanos time, bool may_be_device) const {
  const Call& made = context_.call;
  // With the device's state unknown, the excess may lie anywhere in the call.
  AttributionInput input =
      input_for(call, may_be_device ? call : Interval{call.end - time, call.end}, made.thread, false);
  input.left = time;
  input.may_be_device = may_be_device;
  if (const Nanos beside = wait_for_tracer(input.tail); beside > input.tracer) {
    input.tracer = beside;
    input.tracer_measured = false;
  }
  // With no device record, the sign is an asynchronous copy that stays for as long as its data takes.
  const bool stayed = made.kind == CallKind::Copy && context_.own_work.length() == 0 &&
                      !made.has(Call::kBlocking) && !may_be_device && made.bytes >= policy::kLargeCopy &&
                      static_cast<uint64_t>(time) >= made.bytes / policy::kFastestLink;
  input.is_pageable = context_.is_pageable || stayed;
  if (may_be_device && made.runs_kernels() && !input.culprit)
    input.queue_full = input.time.running + input.time.blocked;
  Segment segment = attribute(std::move(input));
  for (Segment::Share& share : segment.shares)
    share.measured = share.measured && !(stayed && share.cause == Cause::PageableCopy);
  return segment;
}

bool HostCauses::was_locked_out(Interval call) const {
  return process_.long_calls.culprit(context_.call, call, false) &&
         !waits_for_every_stream(process_.definitions.name(context_.call.api));
}

bool HostCauses::was_kept_from_gil(Interval gap, ThreadId thread) const {
  AttributionInput input = input_for(gap, gap, thread, true);
  input.is_drained = true;  // so that only its own spells count, and no usual wait
  causes::python_gil(input);
  return policy::is_most(gap.length() - input.left, gap.length());
}

ThreadId HostCauses::thread_at_work(Interval gap, ThreadId before, ThreadId after) const {
  // Above 0 if it ran or waited for something else, and below if it was seen waiting for its turn.
  const auto work_of = [&](ThreadId thread) {
    const ThreadTime time = process_.host.time_of(thread, gap);
    int work = policy::is_most(time.running + time.preempted + time.stolen, gap.length()) ? 1 : 0;
    process_.host.each<host_sample::StackSample>(
        thread, gap, [&](const HostSample& /*one*/, host_sample::StackSample sample) {
          const auto is_for = [&](WaitTarget target) {
            return sample.target == static_cast<int64_t>(target);
          };
          if (is_for(WaitTarget::Condition)) work = work == 0 ? -1 : work;
          if (is_for(WaitTarget::Unknown) ? sample.wait == static_cast<int64_t>(Wait::Timer)
                                          : !is_for(WaitTarget::Condition))
            work = 1;
        });
    return work;
  };
  return work_of(before) > work_of(after) ? before : after;
}

}  // namespace coldtrace
