#include "collector/analysis/attribution/lane_attributor.h"

#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxSegmentsInOperation = 4096;
constexpr Key kPositionToCome = 0;
constexpr uint16_t kOutOfMemory = 2;  // in the driver and in the runtime

SubmittedWork digest_of(const Call& call) {
  const auto& [grid, block, shared_bytes] = call.shape;
  Key shape = make_key(call.subject, call.graph, grid[0], grid[1], grid[2], block[0]);
  for (const PointerArgument& pointer : call.pointers) shape = make_key(shape, pointer.alignment());
  return {shape, make_key(shape, call.scalars)};
}

// It keeps its thread by its nature, though it is no wait.
bool is_holding_call(const Call& call) {
  return call.kind == CallKind::Alloc || call.kind == CallKind::Fill || call.kind == CallKind::Query ||
         (call.kind == CallKind::Copy && call.bytes >= policy::kLargeCopy);
}

bool is_wait(const Call& call) { return call.kind == CallKind::Sync || call.kind == CallKind::Poll; }

// Another thread of the lane may have been in a call when this one began.
Interval own_part_of(const Call& call, const Lane& lane) {
  return {std::clamp(lane.last_end, call.start, call.end), call.end};
}

}  // namespace

bool LaneAttributor::observe(const CallContext& context, const DeviceOp* work, Handover handover, Lane& lane,
                             LaneLog& log) {
  const Call& call = context.call;
  attribute_gap(context, handover, lane);
  // Calls that only order work are seen in just some steps, so a gap's position goes by the calls around
  // them.
  if (!call.only_orders_work()) {
    for (Segment& segment : segments_) {
      if (segment.position == kPositionToCome) segment.position = make_key(last_key_, context.key);
    }
    last_key_ = context.key;
  }
  // A thread that spins on a flag waits with no call, and that wait ends a step like any other.
  const bool spun = !segments_.empty() && segments_.back().interval.end == call.start &&
                    segments_.back().may_be_device && segments_.back().pause == Pause::None;
  if (spun) {
    next_.call = {call.start, call.start};
    close_operation(log);
  }
  const bool awaits_own_copy = call.has(Call::kBlocking) && !is_holding_call(call) && call.correlation == 0;
  if ((lane.queue.is_unknown && (is_wait(call) || call.kind == CallKind::Copy)) || awaits_own_copy) {
    attribute_untimed_wait(context, lane);
  } else {
    attribute_call(context, lane);
  }
  if (call.kind == CallKind::Alloc && call.bytes == 0 &&
      process_.definitions.name(call.api).ends_with("FreeAsync"))
    has_freed_in_stream_ = true;
  if (call.kind == CallKind::Alloc && call.result == kOutOfMemory)
    next_.flags |= Operation::kFailedAllocation;
  if (lane.thread != call.thread && lane.thread != 0) next_.flags |= Operation::kBoundsStep;
  has_failed_poll_ =
      has_failed_poll_ || (call.kind == CallKind::Poll && (call.result != 0 || call.repeats > 0));
  lane.thread = call.thread;
  if (!handover.to_framework) program_thread_ = call.thread;
  lane.last_end = std::max(lane.last_end, call.end);
  // A poll that succeeds at once may be bookkeeping, such as an allocator's, so it ends no wait.
  const bool is_real =
      call.submits_work() || (call.completes_wait() && (call.kind != CallKind::Poll || has_failed_poll_));
  if (!is_real && !call.completes_wait() && segments_.size() < kMaxSegmentsInOperation) {
    HostTime& time = next_.host_time;
    (time.in_call < policy::kMinHoldingCall ? time.dispatch : time.held) += time.in_call;
    time.in_call = 0;
    return spun;
  }

  estimate_overhead(call);
  next_.call = {call.start, lane.last_end};
  next_.place = place_of(call);
  next_.bytes = call.bytes;
  next_.stream = stream_of(call);
  if (is_real) names_.name(call, process_.graph_name(call.graph), next_);
  if (call.submits_work()) follow_submission(context, work, lane);
  if (is_real && call.completes_wait()) follow_wait(call, lane);
  close_operation(log);
  return true;
}

// After a wait for some other stream, the next wait may still be for the kernels, and so no slow call.
void LaneAttributor::follow_wait(const Call& wait, Lane& lane) {
  if (leaves_work_running(wait, lane)) next_.flags |= Operation::kOpensStep;
  lane.queue.wait();
  has_waited_elsewhere_ =
      is_untimed_ && since_wait_.shapes != 0 && wait.event == 0 && !streams_.are_awaited_in(next_.stream);
  lane.queue.is_unknown = has_waited_elsewhere_;
  if (!has_waited_elsewhere_) forget_submitted_work();
}

void LaneAttributor::forget_submitted_work() {
  since_wait_ = {};
  has_collective_ = false;
  has_waited_elsewhere_ = false;
}

// Without device times, the sign is an event that was recorded before the latest kernels.
bool LaneAttributor::leaves_work_running(const Call& wait, const Lane& lane) const {
  if (wait.event == 0 || wait.kind != CallKind::Sync) return false;
  if (!is_untimed_) return lane.queue.ends_at() > wait.end;
  const auto recorded = process_.event_recorded_at.find(wait.event);
  return recorded != process_.event_recorded_at.end() && recorded->second < last_launch_at_;
}

void LaneAttributor::estimate_overhead(const Call& call) {
  HostTime& time = next_.host_time;
  const Nanos in_call = call.submits_work() ? std::min(time.in_call, policy::kUsualSubmission) : 0;
  const Nanos overhead =
      scaled(in_call, process_.overhead.of_call) + scaled(time.dispatch, process_.overhead.of_dispatch);
  time.tracer += overhead;
  next_.overhead = overhead;
}

// `asleep` is what its segments show, which cover only the time in which the GPU had no work.
void LaneAttributor::note_long_gap(Interval gap, ThreadId thread, Nanos asleep) {
  asleep = std::min(std::max(asleep, process_.host.time_of(thread, gap).blocked), gap.length());
  next_.host_time.asleep += asleep;
  next_.host_time.working += gap.length() - asleep;
}

void LaneAttributor::close_operation(LaneLog& log) {
  next_.segments = segments_.size();
  std::ranges::move(segments_, std::back_inserter(log.segments));
  segments_.clear();
  log.operations.push_back(std::exchange(next_, {}));
}

void LaneAttributor::add_segment(Segment segment, Key position) {
  segment.position = position;
  segments_.push_back(std::move(segment));
}

// A framework's thread that has nothing to do waits for the program's, which is then the one to ask.
ThreadId LaneAttributor::thread_in_gap(const HostCauses& causes, Interval gap, ThreadId next,
                                       Handover handover, const Lane& lane) const {
  if (program_thread_ == 0) return next;
  // While the program waits for the GIL, the step cannot end, whatever the framework's thread does.
  if (handover.to_framework && causes.was_kept_from_gil(gap, program_thread_)) return program_thread_;
  if (lane.thread == next)
    return handover.to_framework ? causes.thread_at_work(gap, program_thread_, next) : next;
  if (handover.to_framework)
    return policy::is_most(process_.host.time_of(next, gap).running, gap.length()) ? next : program_thread_;
  // The thread of the last request may have ended soon after its last call.
  if (handover.is_new_thread) gap.start += gap.length() / 2;
  return lane.thread == program_thread_ ? causes.thread_at_work(gap, lane.thread, next) : next;
}

void LaneAttributor::attribute_gap(const CallContext& context, Handover handover, const Lane& lane) {
  const Call& call = context.call;
  const std::optional<CauseShare> drained_by = std::exchange(drained_by_, std::nullopt);
  if (lane.last_end == 0 || lane.last_end >= call.start) return;
  const Interval gap{lane.last_end, call.start};
  const Interval gpu_idle{std::clamp(lane.queue.ends_at(), gap.start, gap.end), gap.end};
  next_.host += gpu_idle.length();
  if (!context.spans.empty())
    next_.host_time.tracer += time_in(context.spans, SpanKind::Tracer, {gap.start, call.end});
  if (gpu_idle.length() < policy::kMinSegment) {
    if (gap.length() < policy::kMinSegment) {
      next_.host_time.dispatch += gap.length();
    } else {
      note_long_gap(gap, call.thread, 0);
    }
    if (!context.spans.empty()) next_.tracer += time_in(context.spans, SpanKind::Tracer, gpu_idle);
    return;
  }
  const HostCauses causes(process_, context, lane);
  const size_t first = segments_.size();
  const bool is_new_request = handover.is_new_thread && !handover.to_framework;
  const std::optional<Nanos> thread_start =
      is_new_request ? process_.host.start_of(call.thread, gpu_idle) : std::nullopt;
  Interval before{gap.start, thread_start.value_or(gap.end)};
  const ThreadId thread = thread_in_gap(causes, {gpu_idle.start, before.end}, call.thread, handover, lane);
  for (const Nanos change : causes.changes_of_wait({gpu_idle.start, before.end}, thread)) {
    add_segment(causes.explain_gap({std::exchange(before.start, change), change}, thread), kPositionToCome);
    segments_.back().is_handover = lane.thread != call.thread;
  }
  Segment segment = causes.explain_gap(before, thread);
  segment.is_handover = lane.thread != call.thread;
  if (is_new_request && segment.pause == Pause::Unknown) segment.pause = Pause::NewThread;
  // Had the thread not waited, what it did next would have overlapped with the device's work.
  if (const auto busy = std::ranges::find(segment.shares, Cause::HostBusy, &Segment::Share::cause);
      drained_by && busy != segment.shares.end()) {
    const Nanos moved = std::min(busy->time, drained_by->time);
    busy->time -= moved;
    segment.shares.push_back({{drained_by->cause, moved, false}});
  }
  add_segment(std::move(segment), kPositionToCome);
  if (thread_start) {
    Segment own = causes.explain_gap({*thread_start, gap.end}, call.thread);
    own.starts_thread = true;
    add_segment(std::move(own), context.key);
  }
  Nanos asleep = 0;
  for (const Segment& one : std::span(segments_).subspan(first))
    asleep += one.asleep() + one.time_of(Cause::ChildProcess);
  note_long_gap(gap, thread, asleep);
}

void LaneAttributor::attribute_call(const CallContext& context, const Lane& lane) {
  const Call& call = context.call;
  const Interval whole = own_part_of(call, lane);
  // A holding call's own work is part of its cost. A launch waits for its own only under
  // CUDA_LAUNCH_BLOCKING.
  const Nanos own_work =
      !is_holding_call(call) && context.own_work.end <= call.end ? overlap(context.own_work, whole) : 0;
  Nanos time =
      std::max<Nanos>(whole.end - std::clamp(lane.queue.ends_at(), whole.start, whole.end) - own_work, 0);
  // A memory pool gives its idle memory back in the next wait.
  const bool releases = call.kind == CallKind::Sync && std::exchange(has_freed_in_stream_, false);
  const Nanos shortest = is_holding_call(call) || releases ? policy::kMinHoldingCall : policy::kMinSegment;
  const HostCauses causes(process_, context, lane);
  if (whole.length() - time >= policy::kMinSegment) {
    if (const Nanos full =
            std::min(time_in(context.spans, SpanKind::QueueFull, whole), whole.length() - time);
        full > 0) {
      add_segment({.interval = whole,
                   .place = place_of(call),
                   .thread = call.thread,
                   .kind = call.kind,
                   .shares = {{{Cause::QueueFull, full, true}}},
                   .on_device = true},
                  make_key(context.key, Cause::QueueFull));
    } else if (!is_wait(call) && causes.was_locked_out(whole)) {
      time = whole.length();
    }
  }
  next_.host += time;
  // While the GPU is busy, a launch that takes longer than usual waits for room in the queue.
  const bool only_queues = !is_wait(call) && !call.has(Call::kBlocking) &&
                           (call.runs_kernels() || lane.queue.ends_at() >= call.end);
  next_.host_time.in_call =
      std::max(time + own_work, only_queues ? std::min(whole.length(), policy::kUsualSubmission) : 0);
  if (time < shortest) {
    if (!context.spans.empty())
      next_.tracer += std::min(time_in(context.spans, SpanKind::Tracer, whole), time);
    return;
  }
  const bool may_be_device = lane.queue.is_unknown &&
                             (may_wait_for_device(call) || lane.queue.outstanding >= policy::kQueueMayBeFull);
  Segment segment = causes.explain_call(whole, time, may_be_device);
  for (Segment::Share& share : segment.shares) {
    if (releases && share.cause == Cause::SlowCall) share = {{Cause::Allocation, share.time, false}};
  }
  segment.waited = is_holding_call(call) ? whole.length() - time : 0;
  if (segment.waited >= policy::kMinSegment && lane.queue.ends_at() <= call.end && !call.has(Call::kBlocking))
    drained_by_ = {segment.shares.back().cause, segment.waited};
  add_segment(std::move(segment), context.key);
}

// The wait itself is the only measure of the device's work, so it is held against waits for the same work.
void LaneAttributor::attribute_untimed_wait(const CallContext& context, const Lane& lane) {
  const Call& call = context.call;
  const Interval whole = own_part_of(call, lane);
  const Key wait = make_key(context.key, call.bytes, call.result);
  const Nanos for_same_work = usual_waits_.add(make_key(wait, since_wait_.with_scalars), whole.length() + 1);
  const Nanos for_same_shapes = usual_waits_.add(make_key(wait, since_wait_.shapes, 1), whole.length() + 1);
  Nanos usual = for_same_work != 0 ? for_same_work : for_same_shapes;
  if (has_collective_) usual = usual_waits_.or_usual_collective(usual, whole.length());
  next_.category = has_collective_           ? Category::Collective
                   : since_wait_.shapes != 0 ? Category::Gpu
                                             : Category::Copy;
  next_.device_busy += whole.length();
  if (whole.length() < usual + policy::kMinSegment) return;
  Segment segment = HostCauses(process_, context, lane).explain_call(whole, whole.length() - usual, true);
  // Where records are merely late or lost, a long wait is no sign of a stall.
  const bool ran_long =
      (is_untimed_ || call.correlation == 0) && usual != 0 && whole.length() >= policy::kRanLong * usual;
  if (!ran_long)
    std::erase_if(segment.shares, [](const Segment::Share& share) {
      return traits_of(share.cause).has(CauseTraits::kVague) || share.cause == Cause::Tracer;
    });
  if (segment.time() < policy::kMinSegment) return;
  segment.new_arguments = for_same_work == 0 &&
                          policy::is_most(segment.time_of(Cause::Unknown), segment.time()) &&
                          !has_collective_;
  for (Segment::Share& share : segment.shares) {
    if (share.cause == Cause::Unknown && has_collective_) share.cause = Cause::PeerWait;
  }
  next_.host += segment.time();
  next_.device_busy -= segment.time();
  add_segment(segment, segment.new_arguments ? make_key(wait, since_wait_.with_scalars) : wait);
}

void LaneAttributor::follow_submission(const CallContext& context, const DeviceOp* work, Lane& lane) {
  const Call& call = context.call;
  const bool is_collective = device_.is_collective(call);
  if (next_.device_busy == 0 || work != nullptr)
    next_.category = is_collective         ? Category::Collective
                     : call.runs_kernels() ? Category::Gpu
                                           : Category::Copy;
  if (call.runs_kernels()) {
    if (has_waited_elsewhere_) forget_submitted_work();
    streams_.add(next_.stream, since_wait_.shapes == 0);
    next_.work = digest_of(call);
    last_launch_at_ = call.start;
    if (call.kind == CallKind::GraphLaunch) next_.flags |= Operation::kGraph;
    if (device_.is_fp32_product(call)) next_.flags |= Operation::kFp32Product;
  }
  if (work != nullptr) {
    device_.attribute(context, *work, lane.queue.ends_at(), next_.work, segments_);
    if (next_.category == Category::Gpu) {
      next_.computing =
          work->end - std::clamp(std::min(computes_until_, lane.queue.ends_at()), work->start, work->end);
      computes_until_ = std::max(computes_until_, work->end);
    }
    next_.device_end = work->end;
    next_.device_busy = work->end - std::clamp(lane.queue.ends_at(), work->start, work->end);
  }
  lane.queue.submit(work, needs_record(call));
  since_wait_.add(next_.work);
  has_collective_ = has_collective_ || is_collective;
  is_untimed_ = call.correlation == 0;
  has_failed_poll_ = false;
}

}  // namespace coldtrace
