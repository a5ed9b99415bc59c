#include "collector/analysis/attribution/attributor.h"

#include <bit>

#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxNested = 4096;
constexpr size_t kMaxCaptures = 1024;
constexpr size_t kMaxThreads = 1024;
constexpr size_t kMaxCallKinds = 100'000;

}  // namespace

Attributor::ThreadTimeline& Attributor::timeline_of(ThreadId thread) {
  if (const auto found = threads_.find(thread); found != threads_.end()) return found->second;
  if (threads_.size() >= kMaxThreads) {
    const auto idlest =
        std::ranges::min_element(threads_, {}, [](const auto& entry) { return entry.second.last_end; });
    idlest->second.init.finish();
    lanes_.forget(idlest->first);
    threads_.erase(idlest);
  }
  return threads_.try_emplace(thread, process_, init_).first->second;
}

CallContext Attributor::context_of(const Call& call, const DeviceOp* work, const ThreadTimeline& thread) {
  const Key key = make_key(call.api, call.subject);
  // These times only say what part of a first call is its ordinary cost. Past the limit, none of it is.
  const Key kind = make_key(key, std::bit_width(call.bytes), call.result);
  auto times = call_times_.find(kind);
  if (times == call_times_.end() && call_times_.size() < kMaxCallKinds)
    times = call_times_.try_emplace(kind).first;
  CallContext context{
      .call = call,
      .gap = {thread.last_end != 0 ? std::min(thread.last_end, call.start) : call.start, call.start},
      .nested = thread.nested,
      .spans = spans_,
      .key = key,
      .work = call.kind == CallKind::GraphLaunch ? process_.graph_name(call.graph)
              : call.kind == CallKind::Launch && call.has(Call::kFirst)
                  ? make_key(call.subject, call.shape.grid[0], call.shape.grid[1], call.shape.grid[2],
                             call.shape.block[0])
                  : 0,
      .baseline = times != call_times_.end() ? &times->second : nullptr,
      .device_known = !thread.has_unknown_work && !(call.submits_work() && call.correlation == 0),
      .site = process_.definitions.find_site(call.stack),
      .waits = thread.waits};
  if (work == nullptr) return context;
  context.own_work = {work->start, work->end};
  context.is_pageable = work->pageable;
  context.readying = {
      std::min(std::max({call.end, work->start - work->before_start, work_ends_at_}), work->start),
      work->start};
  return context;
}

std::optional<size_t> Attributor::pass_to_lane(const CallContext& context, const DeviceOp* work,
                                               const ThreadTimeline& thread, std::vector<LaneLog>& logs) {
  if (thread.init.works_for_framework(context.call.start)) return std::nullopt;
  const auto [lane, is_first] = lanes_.take(context.call, process_.window);
  if (lane == nullptr) return std::nullopt;
  while (lane_attributors_.size() <= lane->index) lane_attributors_.emplace_back(process_, device_);
  if (logs.size() <= lane->index) logs.resize(lane->index + 1);
  const Handover handover{is_first, thread.init.is_framework_thread()};
  const bool has_grown =
      lane_attributors_[lane->index].observe(context, work, handover, *lane, logs[lane->index]);
  return has_grown ? std::optional(lane->index) : std::nullopt;
}

// The host's work in a capture runs nothing, and so is part of what a new graph costs to set up. A capture
// that only updates a graph before its launch is ordinary dispatch.
void Attributor::follow_captures(const Call& call, ThreadTimeline& thread) {
  const std::optional<Interval> capture = captures_.observe(call, process_.definitions);
  if (capture && thread.captures.size() < kMaxCaptures) {
    thread.captures.push_back({.interval = *capture,
                               .kind = CallKind::GraphSetup,
                               .api = call.api,
                               .stack = call.stack,
                               .site_stack = call.stack});
    thread.captures.back().items.add(Cause::GraphSetup, capture->length() - init_.cold_time_in(*capture),
                                     true);
  }
  const bool sets_up =
      call.kind == CallKind::GraphSetup ||
      std::ranges::find(thread.nested, CallKind::GraphSetup, &Call::kind) != thread.nested.end();
  if (!sets_up && call.kind != CallKind::GraphLaunch) return;
  for (CostBreakdown& cost : std::exchange(thread.captures, {})) {
    if (!sets_up) continue;
    if (cost.interval.length() >= policy::kMinSegment) init_.note_cold(cost.interval);
    init_.keep(std::move(cost));
  }
}

// Stacks are rationed, and a long search uses them up. The samples before and after a call then stand in.
StackId Attributor::tuner_around(const Call& call, ThreadTimeline& thread) const {
  if (call.start - std::exchange(thread.last_timing_at, call.start) < policy::kMinInitWait) return 0;
  StackId before = 0;
  StackId after = 0;
  process_.host.each<host_sample::StackSample>(
      call.thread, {call.start - 2 * policy::kSamplingInterval, call.end + 2 * policy::kSamplingInterval},
      [&](const HostSample& one, host_sample::StackSample sample) {
        const auto stack = static_cast<StackId>(sample.stack);
        if (!has_place(process_.definitions.find_site(stack))) return;
        if (one.end <= call.start) before = stack;
        if (one.end > call.start && after == 0) after = stack;
      });
  const auto is_tuner = [&](StackId stack) { return role_of(process_.definitions.find_site(stack)).tuning; };
  return is_tuner(before) && is_tuner(after) ? before : 0;
}

std::optional<size_t> Attributor::observe(Call& call, const DeviceOp* work, std::vector<LaneLog>& logs) {
  ThreadTimeline& thread = timeline_of(call.thread);
  if (call.has(Call::kNested)) {
    if (thread.nested.size() < kMaxNested) thread.nested.push_back(std::move(call));
    return std::nullopt;
  }
  process_.has_managed_memory = process_.has_managed_memory || call.has(Call::kManaged);
  // Once the loop runs, an allocation is as slow the first time as any other.
  if (call.kind == CallKind::Alloc && thread.nested.empty() &&
      thread.waits_for_kernels >= policy::kSteadySteps)
    call.flags &= ~Call::kFirst;
  if (call.kind == CallKind::Timing && call.stack == 0) call.stack = tuner_around(call, thread);
  process_.spans.take(call.thread, call.end, spans_);
  const CallContext context = context_of(call, work, thread);
  if (!thread.init.observe(context, work) && context.baseline != nullptr)
    context.baseline->add(call.end - (may_wait_for_device(call)
                                          ? std::clamp(work_ends_at_, call.start, call.end)
                                          : call.start));
  follow_captures(call, thread);
  if (call.submits_work() && captures_.holds(call.thread)) call.kind = CallKind::Node;
  if (call.runs_kernels() && thread.init.has_own_code()) process_.delegated.note_own_launch(call.start);
  const std::optional<size_t> grown = pass_to_lane(context, work, thread, logs);

  if (work != nullptr) work_ends_at_ = std::max(work_ends_at_, work->end);
  if (call.submits_work() && work == nullptr && needs_record(call)) thread.has_unknown_work = true;
  thread.has_kernels = thread.has_kernels || call.runs_kernels();
  if (call.completes_wait()) {
    thread.waits.add(call.duration());
    thread.has_unknown_work = false;
    thread.waits_for_kernels += std::exchange(thread.has_kernels, false) ? 1 : 0;
  } else if (!call.submits_work()) {
    ++other_calls_[call.api];
  }
  thread.last_end = call.end;
  thread.nested.clear();
  return grown;
}

void Attributor::finish() {
  for (auto& [id, thread] : threads_) thread.init.finish();
}

void Attributor::preview(InitLog& copy, Nanos time) const {
  for (const auto& [id, thread] : threads_) thread.init.preview(copy, time);
}

}  // namespace coldtrace
