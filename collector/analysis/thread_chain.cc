#include "collector/analysis/thread_chain.h"

#include <algorithm>
#include <bit>

#include "collector/analysis/cold_gap.h"

namespace coldtrace {
namespace {

constexpr size_t kMostNested = 4096;
constexpr size_t kMostUndealt = 32768;
constexpr uint64_t kDeepQueue = 64;
constexpr uint64_t kQueueMayBeFull = 256;

// A launch costs the host the same whatever its shape; a copy or an allocation grows with its size.
Key key_of(const Call& call) {
  return make_key(call.api, call.subject, std::bit_width(call.bytes), call.result);
}

bool is_optional(const Call& call) {
  return call.kind == CallKind::Alloc || call.kind == CallKind::GraphSetup || call.kind == CallKind::Other;
}

Interval readying_of(const Call& call, const DeviceOp& work, Nanos earlier_work_end) {
  return {std::min(std::max({call.end, work.start - work.before_start, earlier_work_end}), work.start),
          work.start};
}

Load digest_of(const Call& call, Key key) {
  const auto& [grid, block, shared_bytes] = call.shape;
  Key shape = make_key(key, grid[0], grid[1], grid[2], block[0]);
  for (const PointerArgument& pointer : call.pointers) shape = make_key(shape, pointer.alignment());
  return {shape, make_key(shape, call.scalars)};
}

}  // namespace

ThreadChain::ThreadChain(ThreadId thread, ProcessContext& process)
    : process_(process),
      steps_([this](const Step& step) { on_step(step); }),
      cold_(process.first_calls, process.definitions, process.device_busy, process.errands) {
  suspect_.thread = thread;
  suspect_.pauses = pauses_;
}

void ThreadChain::observe(Call& call, const std::optional<DeviceOp>& work) {
  if (call.has(Call::kNested)) {
    if (nested_.size() < kMostNested) nested_.push_back(std::move(call));
    return;
  }
  process_.has_managed_memory = process_.has_managed_memory || call.has(Call::kManaged);
  // Once the loop runs, an allocation is as slow the first time as any other.
  if (call.kind == CallKind::Alloc && nested_.empty() && process_.judge.tally().steady_since() != kLatestTime)
    call.flags &= ~Call::kFirst;
  process_.hidden_work.take(call.thread, call.end, spans_);
  const Key key = key_of(call);
  const Interval gap{previous_end_ != 0 ? std::min(previous_end_, call.start) : call.start, call.start};
  const Link link{call,
                  gap,
                  nested_,
                  spans_,
                  key,
                  process_.baselines.find_or_add(key),
                  work ? Interval{work->start, work->end} : Interval{},
                  !process_.without_device_times && process_.unaccounted_work_at <= queue_.last_wait_end,
                  process_.definitions.find_site(call.stack),
                  waits_,
                  work && work->pageable,
                  work ? readying_of(call, *work, process_.work_ends_at) : Interval{}};

  if (pauses_->lifetime.start == 0 && (call.submits_work() || call.completes_wait()))
    pauses_->lifetime.start = call.end;
  pauses_->lifetime.end = call.end;
  const bool cold = cold_.observe(link, work ? &*work : nullptr);
  if (previous_end_ != 0) measure_gap(link);
  if (!cold) measure_call(link);
  read_backs_.observe(link);
  process_.launches += call.runs_kernels() ? 1 : 0;
  follow_work(link, work ? &*work : nullptr, cold);
  if (is_optional(call)) extra_calls_ = make_key(extra_calls_, call.api, call.bytes);
  if (extra_calls_ != 0 && call.runs_kernels()) note_what_follows_extra_calls(call);

  if (!steps_.has_open_work() || parts_.size() > kMostUndealt) release_parts_before(call.start);
  previous_end_ = call.end;
  previous_key_ = key;
  nested_.clear();
}

void ThreadChain::follow_work(const Link& link, const DeviceOp* work, bool cold) {
  const Call& call = link.call;
  Load load;
  Nanos longer = 0;
  if (call.submits_work()) {
    load = digest_of(call, link.key);
    load.preempted = std::exchange(preempted_, 0);
    load.idle_before = habits_.idle_before();
  }
  if (work != nullptr) {
    load.run = work->end - work->start;
    load.delay = std::max<Nanos>(work->start - std::max(call.end, process_.work_ends_at), 0);
    std::optional<Part> ran_long;
    if (!cold) longer = investigator_.time_work(link, load, load.idle_before, ran_long);
    if (ran_long) parts_.push_back(std::move(*ran_long));
  }
  habits_.observe(link, work, load, longer, cold);

  if (work != nullptr) {
    if (!queue_.devices.contains(work->device)) queue_.devices.insert(work->device);
    queue_.ends_at = std::max(queue_.ends_at, work->end);
    process_.work_ends_at = std::max(process_.work_ends_at, work->end);
  }
  if (call.submits_work() || call.completes_wait())
    process_.worked_until = std::max(process_.worked_until, call.end);
  if (call.submits_work()) {
    ++queue_.outstanding;
    queue_.load.add(load);
    if (process_.without_device_times) process_.work.add(load);
    steps_.submitted(call, load, process_.waits);
  }
  if (call.completes_wait() || call.kind == CallKind::Poll) steps_.waited(call);
  if (!call.completes_wait()) return;
  if (queue_.last_wait_end != 0 && call.end - queue_.last_wait_end >= kMillisecond)
    preempted_ = process_.host.preempted_time(call.thread, {queue_.last_wait_end, call.end});
  queue_.outstanding = 0;
  queue_.load = process_.work = {};
  queue_.last_wait_end = call.end;
  ++process_.waits;
  waits_.add(call.duration());
}

void ThreadChain::note_what_follows_extra_calls(const Call& launch) {
  constexpr size_t kMostKinds = 65536;
  const Key key =
      make_key(std::exchange(extra_calls_, 0), launch.subject, launch.shape.grid[0], launch.shape.grid[1]);
  if (process_.extra_calls_seen.size() >= kMostKinds && !process_.extra_calls_seen.contains(key)) return;
  const uint64_t& seen = ++process_.extra_calls_seen[key];
  for (auto part = parts_.rbegin(); part != parts_.rend() && part->seen_alike == nullptr; ++part)
    part->seen_alike = &seen;
}

void ThreadChain::measure_gap(const Link& link) {
  Baseline* baseline = process_.baselines.find_or_add(make_key(previous_key_, link.key));
  if (baseline == nullptr) return;
  if (link.gap.length() < kShortestPart) return baseline->add(link.gap.length());

  const Nanos tracer = time_in(link.spans, SpanKind::Tracer, link.gap);
  const Nanos exposed = queue_.exposed_time(process_, link.gap, false);
  Part part{.interval = link.gap,
            .place = place_of(link.call, true),
            .time = link.gap.length() - tracer,
            .exposed = std::max<Nanos>(exposed - tracer, 0),
            .tracer = std::min(tracer, exposed),
            .tracer_measured = true,
            .cold = link.gap.length() >= kShortestColdGap && process_.first_calls.was_mostly_cold(link.gap),
            .between_steps = queue_.outstanding == 0,
            .may_be_device = process_.without_device_times && queue_.outstanding > 0};
  investigator_.weigh(link, part);
  if (is_helpers_own_time(part)) return;
  const bool may_be_idle = part.exposed >= kSmallestSpike && !part.cold && part.spent != Spent::Working;
  if (may_be_idle && queue_.outstanding == 0 && part.spent != Spent::Held) habits_.note_pause(part.exposed);
  if (may_be_idle && pauses_->lifetime.start != 0 && link.gap.start >= pauses_->lifetime.start) {
    pauses_->lengths.add(part.exposed);
  }
  if (queue_.outstanding > 0 && process_.unaccounted_work_at > queue_.last_wait_end &&
      process_.unaccounted_work_at < link.gap.end) {
    return baseline->add(part.time);
  }
  keep_if_odd(link, part, *baseline);
}

// A backward pass waits for the forward one, and a thread that pins memory feeds the GPU nothing. Any stall
// meanwhile is that of the thread that leads.
bool ThreadChain::is_helpers_own_time(const Part& gap) const {
  const bool waited_its_turn =
      (gap.spent == Spent::Asleep || gap.spent == Spent::Held) && process_.worked_until > gap.interval.start;
  return cold_.is_frameworks() && (waited_its_turn || !steps_.has_submitted());
}

// Calls that few steps make come in runs, and even the quick ones add up.
bool ThreadChain::is_rare(const uint64_t* calls_made) const {
  return calls_made != nullptr && 2 * *calls_made < process_.judge.tally().steps();
}

void ThreadChain::measure_call(const Link& link) {
  const Call& call = link.call;
  uint64_t* calls_made = is_optional(call) ? &++process_.optional_calls_made[call.api] : nullptr;
  if (link.baseline == nullptr) return;
  if (call.repeats > 0) {
    // The gaps between folded polls were short, and a long one must be seen against them.
    if (Baseline* between = process_.baselines.find_or_add(make_key(link.key, link.key))) between->add(0);
  }
  const bool waits_blindly = !link.device_known && may_wait_for_device(call) &&
                             (call.submits_work() || (queue_.load.shapes | process_.work.shapes) != 0) &&
                             process_.without_device_times;
  if (call.duration() < kShortestPart && !is_rare(calls_made)) {
    return waits_blindly ? measure_wait_without_device_times(link, {.time = call.duration()})
                         : link.baseline->add(call.duration());
  }
  // With this work's device times missing, a wait for it cannot be told from a stall.
  if (!link.device_known && !process_.without_device_times && may_wait_for_device(call)) return;

  const Nanos measured = time_in(link.spans, SpanKind::Tracer, link.interval());
  const Nanos tracer = std::max(measured, investigator_.wait_for_tracer(link));
  const Nanos exposed = queue_.exposed_time(process_, link.interval(), may_wait_for_device(call));
  const Nanos own_exposed = std::max<Nanos>(exposed - tracer, 0);
  Part part{.interval = link.interval(),
            .place = place_of(call, false),
            .time = may_wait_for_device(call) ? own_exposed : call.duration() - tracer,
            .exposed = own_exposed,
            .tracer = std::min(tracer, exposed),
            .tracer_measured = tracer == measured,
            .calls_made = calls_made,
            .may_be_device =
                process_.without_device_times && (waits_blindly || queue_.outstanding >= kQueueMayBeFull)};
  investigator_.weigh(link, part);
  if (waits_blindly) return measure_wait_without_device_times(link, part);
  keep_if_odd(link, part, *link.baseline);
}

void ThreadChain::measure_wait_without_device_times(const Link& link, Part part) {
  Load work = queue_.load.shapes != 0 ? queue_.load : process_.work;
  if (link.call.submits_work()) work.add(digest_of(link.call, link.key));
  Baseline* similar = process_.baselines.find_or_add(make_key(link.key, work.shapes));
  Baseline* same = process_.same_work_baselines.find_or_add(make_key(link.key, work.with_scalars));
  constexpr uint64_t kEnough = 16;
  if (same != nullptr && same->count() >= kEnough) return keep_if_odd(link, part, *same);
  if (same != nullptr) same->add(part.time);
  part.same_work = same;
  if (similar != nullptr) keep_if_odd(link, part, *similar);
}

void ThreadChain::keep_if_odd(const Link& link, Part part, Baseline& baseline) {
  if (part.exposed + part.tracer >= kShortestPart || is_rare(part.calls_made)) {
    part.baseline = &baseline;
    part.without_device_times = process_.without_device_times;
    part.behind_deep_queue = part.without_device_times && queue_.outstanding >= kDeepQueue;
    part.norm = baseline.settled();
    const bool may_be_idleness = part.place.is_gap && part.exposed >= kSmallestSpike;
    if (!part.norm || excess_of(part) > 0 || part.tracer > 0 || part.calls_made != nullptr ||
        may_be_idleness) {
      investigator_.blame(link, part, habits_.idle_before());
      parts_.push_back(part);
    }
  }
  baseline.add(part.time);
}

void ThreadChain::on_step(const Step& step) {
  release_parts_before(step.interval.start);
  suspect_.step = step;
  uint64_t& count = step.style == StepStyle::CopiesOnly ? copy_step_count_ : step_count_;
  suspect_.step_index = count;
  suspect_.parts.clear();
  for (; !parts_.empty() && parts_.front().interval.start < step.interval.end; parts_.pop_front()) {
    Part& part = suspect_.parts.emplace_back(parts_.front());
    if (part.place.is_gap && part.interval.end >= step.interval.end) part.between_steps = true;
  }
  suspect_.cold = process_.first_calls.was_cold(step.interval);
  if (!cold_.is_programs_own(step)) return;
  if (step.style != StepStyle::CopiesOnly) read_backs_.on_step(step, count);
  ++count;
  habits_.on_step(step, process_.judge.consider(suspect_), suspect_.cold);
}

void ThreadChain::release_parts_before(Nanos time) {
  for (; !parts_.empty() && parts_.front().interval.start < time; parts_.pop_front()) {
    suspect_.step.reset();
    suspect_.cold = false;
    suspect_.parts.assign(1, parts_.front());
    suspect_.parts[0].between_steps = suspect_.parts[0].place.is_gap;
    process_.judge.consider(suspect_);
  }
}

void ThreadChain::finish() {
  cold_.finish();
  read_backs_.finish();
  steps_.finish();
  release_parts_before(kLatestTime);
}

}  // namespace coldtrace
