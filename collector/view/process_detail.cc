#include "collector/view/process_detail.h"

namespace coldtrace {

ProcessDetail::ProcessDetail(size_t index, const ProcessSummary& process, const Definitions& definitions,
                             Nanos shift, Shared& shared)
    : index_(index),
      process_(process),
      definitions_(definitions),
      shift_(shift),
      shared_(shared),
      load_({process.first_at, process.last_at}, shared.bins_each) {
  if (process.time.hung > 0) add_cause(process.open_unit.interval, 0, "unfinished", "no progress", 0);
  for (const OpenCall& call : process.in_flight)
    shared_.pool.keep(index_, {{.start = call.since,
                                .end = process.last_at,
                                .owner = call.thread,
                                .kind = "unfinished",
                                .text = call.api}});
}

std::optional<size_t> ProcessDetail::add(const TimelineSlice& slice) {
  const std::optional<size_t> window = shared_.pool.window_at(index_, {slice.start, slice.end});
  shared_.pool.add(index_, slice, window);
  return window;
}

void ProcessDetail::join(const Paired& call, const Paired& work) {
  if (call.window && !work.window) shared_.pool.add(index_, work.slice, call.window);
  if (work.window && !call.window) shared_.pool.add(index_, call.slice, work.window);
}

void ProcessDetail::add_call(const Call& call) {
  const TimelineSlice slice{slice_of(call), call.stream, call.event, call.kind};
  // A nested call's time is part of the call around it.
  if (slice.layer == Layer::Call) shared_.calls.add(index_, slice, shift_, definitions_);
  const Paired paired{slice, add(slice)};
  if (slice.correlation == 0 || !shared_.is_crowded) return;
  for (const Paired& work : pairs_.add_call(slice.correlation, paired)) join(paired, work);
}

void ProcessDetail::add_work(const DeviceOp& op) {
  const TimelineSlice slice{slice_of(op)};
  shared_.kernels.add(index_, slice, shift_, definitions_);
  load_.add_work({op.start, op.end});
  const Paired paired{slice, add(slice)};
  if (slice.correlation == 0 || !shared_.is_crowded) return;
  if (const Paired* call = pairs_.add_work(slice.correlation, paired)) join(*call, paired);
}

void ProcessDetail::consume(const Batch& batch) {
  for (const Call& call : batch.calls) {
    if (call.kind != CallKind::Node) add_call(call);
  }
  for (const DeviceOp& op : batch.device_ops) add_work(op);
  for (const Span& span : batch.spans) {
    if (is_drawn(span)) add({slice_of(span)});
  }
  for (const HostSample& host_sample : batch.host_samples) {
    if (const std::optional<Slice> slice = slice_of(host_sample)) add({*slice});
  }
  if (batch.status.state != ProcessState::Running) pairs_ = {};
}

void ProcessDetail::add_cause(Interval interval, ThreadId thread, std::string_view category,
                              std::string_view cause, StackId stack) {
  add({{.start = interval.start,
        .end = interval.end,
        .layer = Layer::Cause,
        .owner = thread,
        .kind = category,
        .stack = stack,
        .text = std::string(cause)}});
}

void ProcessDetail::add_initialisation(Interval interval, Cause cause, StackId stack) {
  add_cause(interval, 0, kCategoryNames[static_cast<size_t>(Category::Init)], traits_of(cause).name, stack);
}

void ProcessDetail::add_stretch(const Unit& stretch) {
  for (const Segment& segment : stretch.segments) {
    const auto most = std::ranges::max_element(segment.shares, {}, &Segment::Share::time);
    if (most == segment.shares.end() || std::max(most->time, segment.idle) <= 0) continue;
    const Evidence& evidence = segment.evidence;
    const StackId sampled =
        segment.pause != Pause::None && evidence.blocked_in != 0 ? evidence.blocked_in : evidence.where;
    const StackId stack = sampled != 0 ? sampled : segment.place.stack;
    const Category category = segment.category_of(most->cause);
    if (segment.idle > most->time) {
      add_cause(segment.interval, segment.thread, "idle", "idle", stack);
    } else {
      add_cause(segment.interval, segment.on_device ? 0 : segment.thread,
                kCategoryNames[static_cast<size_t>(category)],
                traits_of(category == Category::Input ? Cause::InputWait : most->cause).name, stack);
    }
  }
}

void ProcessDetail::add_step(Key series, const Unit& step, const Budget& budget, bool is_warm) {
  add_stretch(step);
  const bool is_main = process_.steps && process_.steps->key == series;
  if (is_main && step.has(Operation::kSampled)) load_.add_estimate(step.interval, step.gpu_busy());
  const Nanos pause =
      std::clamp<Nanos>(step.first_call.start - step.interval.start, 0, std::max<Nanos>(step.idle, 0));
  const Interval interval{step.interval.start + pause, step.interval.end};
  if ((is_main && has_every_step()) ||
      (shared_.pool.window_at(index_, interval) && steps_in_windows_++ < shared_.steps_each))
    steps_.push_back({series, step.index, interval, step.time(), budget, is_warm});
}

}  // namespace coldtrace
