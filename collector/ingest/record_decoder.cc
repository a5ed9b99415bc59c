#include "collector/ingest/record_decoder.h"

#include <algorithm>
#include <cstring>

#include "collector/host/system.h"

namespace coldtrace {
namespace {

template <typename Left, typename Right>
constexpr bool same_value(Left left, Right right) {
  return static_cast<uint64_t>(left) == static_cast<uint64_t>(right);
}

// Kinds and flags pass from the ring to the model by value.
static_assert(same_value(ring::CallClass::Last, CallKind::Last));
static_assert(same_value(ring::StreamKind::Unknown, StreamKind::Last));
static_assert(same_value(ring::CallClass::Launch, CallKind::Launch));
static_assert(same_value(ring::DeviceOpKind::Graph, DeviceOpKind::Last));
static_assert(same_value(ring::SpanKind::CollectiveBegin, SpanKind::Last) &&
              same_value(ring::kIsModule, Span::kIsModule));
static_assert(same_value(ring::kNested, Call::kNested) && same_value(ring::kRuntime, Call::kRuntime) &&
              same_value(ring::kBlocking, Call::kBlocking) && same_value(ring::kFirst, Call::kFirst) &&
              same_value(ring::kArgumentsChecked, Call::kArgumentsChecked) &&
              same_value(ring::kManaged, Call::kManaged) && same_value(ring::kTimed, Call::kTimed));
static_assert(same_value(ring::Wait::Disk, Wait::Last) &&
              same_value(ring::WaitTarget::Device, WaitTarget::Last) &&
              same_value(ring::SampleTrigger::Gap, SampleTrigger::Gap));
static_assert(ring::kFullAlignment == kFullAlignment);

// Copied before it is checked: the program can change shared memory at any moment.
template <typename Record>
Record copy_of(std::span<const std::byte> bytes) {
  Record record{};
  if (bytes.size() >= sizeof record) std::memcpy(&record, bytes.data(), sizeof record);
  return record;
}

template <typename Record>
Record on_host_clock(Record record, uint64_t clock_offset) {
  record.start -= clock_offset;
  record.end -= clock_offset;
  return record;
}

template <typename Kind, typename RingKind, typename Record, typename Event>
bool read_basics(const Record& record, RingKind kind, Event& event) {
  if (record.start > record.end || record.end > kLatestTime) return false;
  event.start = static_cast<Nanos>(record.start);
  event.end = static_cast<Nanos>(record.end);
  event.kind = static_cast<Kind>(kind);
  return static_cast<uint64_t>(kind) <= static_cast<uint64_t>(Kind::Last);
}

// A tight polling loop makes a million calls a second that all say the same thing.
bool aggregate_poll(const Call& poll, Call& previous) {
  constexpr Nanos kBackToBack = 20 * kMicrosecond;
  if (previous.kind != CallKind::Poll || previous.result == 0 || previous.api != poll.api ||
      previous.thread != poll.thread || poll.start < previous.end ||
      poll.start - previous.end > kBackToBack) {
    return false;
  }
  previous.end = poll.end;
  previous.result = poll.result;
  // A loop may poll several in turn. The last is the one that ended it.
  previous.stream = poll.stream;
  previous.stream_kind = poll.stream_kind;
  previous.event = poll.event;
  if (poll.stack != 0) previous.stack = poll.stack;
  ++previous.repeats;
  return true;
}

bool decode_usage(ThreadId thread, std::span<const std::byte> record, uint64_t clock_offset, Batch& batch) {
  const auto given = on_host_clock(copy_of<ring::UsageRecord>(record), clock_offset);
  if (record.size() != sizeof given || given.start > given.end || given.end > kLatestTime) return false;
  const auto in_us = [](uint64_t time) { return static_cast<int64_t>(time / kMicrosecond); };
  batch.host_samples.push_back(HostSample::of(
      static_cast<Nanos>(given.start), static_cast<Nanos>(given.end), thread,
      host_sample::Usage{in_us(given.absent), in_us(given.in_kernel), given.sleeps, given.preemptions}));
  return true;
}

}  // namespace

bool RecordDecoder::decode(ThreadId thread, std::span<const std::byte> record, Batch& batch) {
  switch (copy_of<ring::RecordHeader>(record).type) {
    case ring::RecordType::Call:
    case ring::RecordType::Launch:
      return decode_call(thread, record, batch);
    case ring::RecordType::DeviceOp: {
      const auto given = on_host_clock(copy_of<ring::DeviceOpRecord>(record), clock_offset_);
      DeviceOp op{.correlation = given.correlation,
                  .name = given.name,
                  .device = given.device,
                  .stream = given.stream,
                  .bytes = given.bytes,
                  .pageable = (given.header.flags & ring::kPageable) != 0};
      const bool has_waits = record.size() == sizeof(ring::CommandRecord);
      if (has_waits) {
        const auto command = copy_of<ring::CommandRecord>(record);
        op.before_submit = std::min<uint64_t>(command.before_submit, kLatestTime);
        op.before_start = std::min<uint64_t>(command.before_start, kLatestTime);
      }
      if ((record.size() != sizeof given && !has_waits) || !read_basics<DeviceOpKind>(given, given.kind, op))
        return false;
      if (op.kind == DeviceOpKind::Kernel) op.node = static_cast<uint32_t>(std::exchange(op.bytes, 0));
      definitions_.share_name(op.name, batch.definitions);
      batch.device_ops.push_back(op);
      return true;
    }
    case ring::RecordType::Span: {
      const auto given = on_host_clock(copy_of<ring::SpanRecord>(record), clock_offset_);
      Span span{.thread = given.thread, .subject = given.subject};
      if (record.size() != sizeof given || !read_basics<SpanKind>(given, given.kind, span)) return false;
      if (span.has_name()) definitions_.share_name(span.subject, batch.definitions);
      if (span.has_stack()) share_stack(span.subject, batch);
      add_span(std::move(span), batch);
      return true;
    }
    case ring::RecordType::Annotation:
      return decode_annotation(record, batch);
    case ring::RecordType::Usage:
      return decode_usage(thread, record, clock_offset_, batch);
    case ring::RecordType::Sample:
      return decode_sample(record, batch);
    case ring::RecordType::Collective:
      return decode_collective(record, batch);
    case ring::RecordType::DumpedThread:
      return decode_dumped_thread(record, batch);
    case ring::RecordType::ThreadDump:
      return decode_thread_dump(record, batch);
    case ring::RecordType::TimedLaunch: {
      const auto given = copy_of<ring::TimedLaunchRecord>(record);
      const auto length = [](uint64_t time) {
        return static_cast<Nanos>(std::min<uint64_t>(time, kLatestTime));
      };
      const Nanos time = host_time(given.launched_at);
      if (record.size() != sizeof given) return false;
      batch.host_samples.push_back(HostSample::of(
          time, time, given.thread,
          host_sample::TimedLaunch{length(given.elapsed), length(given.to_return), length(given.to_event)}));
      return true;
    }
  }
  return false;
}

bool RecordDecoder::decode_sample(std::span<const std::byte> record, Batch& batch) {
  const auto given = copy_of<ring::SampleRecord>(record);
  if (record.size() != sizeof given || given.wait > ring::Wait::Disk ||
      given.target > ring::WaitTarget::Device ||
      (given.trigger != ring::SampleTrigger::Steady && given.trigger != ring::SampleTrigger::Gap))
    return false;
  const Nanos time = host_time(given.time);
  const auto add = [&](uint64_t since, ThreadId thread, const auto& content) {
    batch.host_samples.push_back(HostSample::of(std::min(host_time(since), time), time, thread, content));
  };
  const auto in_us = [](uint64_t length) { return static_cast<int64_t>(length / kMicrosecond); };
  share_stack(given.stack, batch);
  definitions_.share_name(given.target_name, batch.definitions);
  add(given.time, given.thread,
      host_sample::StackSample{given.stack, static_cast<int64_t>(given.wait),
                               static_cast<int64_t>(given.trigger), static_cast<int64_t>(given.target),
                               given.target_name});
  if (const auto& holder = given.gil_holder; holder.thread != 0) {
    share_stack(holder.stack, batch);
    add(given.time, given.thread, host_sample::GilHolder{holder.thread, holder.stack});
  }
  if (const auto& load = given.producers; load.since != 0) {
    add(load.since, given.thread,
        host_sample::ProducerLoad{static_cast<uint32_t>(load.children), in_us(load.children_time),
                                  in_us(load.threads_time)});
  }
  if (given.thread_start != 0) add(given.thread_start, given.thread, host_sample::NewThread{});
  if (given.cost.since != 0) add(given.cost.since, 0, host_sample::SamplerCost{in_us(given.cost.time)});
  return true;
}

bool RecordDecoder::decode_annotation(std::span<const std::byte> record, Batch& batch) {
  ring::AnnotationRecord given{};
  std::memcpy(&given, record.data(), std::min(record.size(), sizeof given));
  Span span{.thread = given.span.thread,
            .subject = given.span.subject,
            .flags = given.span.header.flags,
            .id = given.id,
            .value = given.value};
  if (given.text_size > given.text.size() ||
      record.size() != offsetof(ring::AnnotationRecord, text) + (given.text_size + 7) / 8 * 8 ||
      !read_basics<SpanKind>(on_host_clock(given.span, clock_offset_), given.span.kind, span) ||
      !span.has_name())
    return false;
  span.text.assign(given.text.data(), given.text_size);
  definitions_.share_name(span.subject, batch.definitions);
  add_span(std::move(span), batch);
  return true;
}

bool RecordDecoder::decode_collective(std::span<const std::byte> record, Batch& batch) {
  const auto given = copy_of<ring::CollectiveRecord>(record);
  Span span{.thread = given.span.thread,
            .subject = given.span.subject,
            .id = given.communicator,
            .value = given.bytes,
            .sequence = given.sequence,
            .stack = given.stack};
  if (record.size() != sizeof given ||
      !read_basics<SpanKind>(on_host_clock(given.span, clock_offset_), given.span.kind, span) ||
      !span.is_collective())
    return false;
  definitions_.share_name(span.subject, batch.definitions);
  share_stack(span.stack, batch);
  batch.spans.push_back(std::move(span));
  return true;
}

bool RecordDecoder::decode_dumped_thread(std::span<const std::byte> record, Batch& batch) {
  const auto given = copy_of<ring::DumpedThreadRecord>(record);
  if (record.size() != sizeof given) return false;
  share_stack(given.stack, batch);
  definitions_.share_name(given.api, batch.definitions);
  definitions_.share_name(given.target_name, batch.definitions);
  const Nanos time = host_time(given.time);
  batch.host_samples.push_back(
      HostSample::of(given.api != 0 ? std::min(host_time(given.since), time) : time, time, given.thread,
                     host_sample::DumpedThread{given.stack, given.api, given.target_name, given.holder,
                                               static_cast<uint8_t>(given.wait),
                                               static_cast<uint8_t>(given.target), given.flags}));
  return true;
}

bool RecordDecoder::decode_thread_dump(std::span<const std::byte> record, Batch& batch) const {
  const auto given = copy_of<ring::ThreadDumpRecord>(record);
  if (record.size() != sizeof given || given.since > given.time || given.valid_for > kLatestTime)
    return false;
  const Nanos time = host_time(given.time);
  batch.host_samples.push_back(
      HostSample::of(std::min(host_time(given.since), time), time, 0,
                     host_sample::ThreadDump{given.threads, static_cast<Nanos>(given.valid_for),
                                             given.children, given.flags}));
  return true;
}

void RecordDecoder::add_span(Span span, Batch& batch) {
  // Not at construction: the agent learns of this collector only after that.
  if (!begins_) begins_.emplace(monotonic_now());
  if (!begins_->is_repeat(span)) batch.spans.push_back(std::move(span));
}

bool RecordDecoder::decode_call(ThreadId thread, std::span<const std::byte> record, Batch& batch) {
  // Cleared only as far as a plain call leaves it unwritten: most of it is for pointers that are not there.
  ring::LaunchRecord launch;
  std::memset(&launch, 0, offsetof(ring::LaunchRecord, pointers));
  std::memcpy(&launch, record.data(), std::min(record.size(), sizeof launch));
  const ring::CallRecord given = on_host_clock(launch.call, clock_offset_);
  const size_t pointer_count = given.header.type == ring::RecordType::Launch ? given.pointer_count : 0;
  const size_t size =
      given.header.type == ring::RecordType::Launch
          ? offsetof(ring::LaunchRecord, pointers) + pointer_count * sizeof(ring::PointerCandidate)
          : sizeof given;
  Call call{.thread = thread,
            .correlation = given.correlation,
            .api = given.api,
            .flags = given.header.flags,
            .result = given.result,
            .subject = given.subject,
            .stack = given.stack,
            .scalars = launch.scalars,
            .bytes = given.bytes,
            .shape = {launch.grid, launch.block, launch.shared_bytes}};
  if (record.size() != size || pointer_count > ring::kMaxPointers ||
      !read_basics<CallKind>(given, given.call_class, call)) {
    return false;
  }
  call.stream_kind = static_cast<StreamKind>(given.stream & ring::kStreamKindMask);
  if (call.stream_kind > StreamKind::Last) return false;
  call.stream = streams_.of(given.stream & ~ring::kStreamKindMask);
  call.event = events_.of(given.event);
  if (call.kind == CallKind::Node) call.node = std::exchange(call.correlation, 0);
  if (call.kind == CallKind::Node || call.kind == CallKind::GraphLaunch) {
    call.graph = static_cast<uint32_t>(call.bytes);
    call.bytes >>= 32;
  }
  definitions_.share_name(call.api, batch.definitions);
  definitions_.share_name(call.subject, batch.definitions);
  share_stack(call.stack, batch);
  if (!batch.calls.empty() && aggregate_poll(call, batch.calls.back())) return true;
  for (size_t index = 0; index < pointer_count; ++index) {
    candidates_.push_back({batch.calls.size(), launch.pointers[index]});
  }
  batch.calls.push_back(std::move(call));
  return true;
}

Nanos RecordDecoder::host_time(uint64_t agent_time) const {
  return agent_time == 0 ? 0
                         : static_cast<Nanos>(std::min<uint64_t>(agent_time - clock_offset_, kLatestTime));
}

void RecordDecoder::share_stack(StackId id, const Batch& batch) {
  if (auto stack = definitions_.new_stack(id)) symbolizer_.submit(batch.process, id, std::move(*stack));
}

void RecordDecoder::check_pointers(Batch& batch) {
  if (candidates_.empty()) return;
  Nanos earliest = kLatestTime;
  for (const Candidate& candidate : candidates_)
    earliest = std::min(earliest, batch.calls[candidate.call].start);
  const auto on_agent_clock = [this](Nanos time) { return static_cast<Nanos>(time + clock_offset_); };
  allocations_.refresh(region_, on_agent_clock(earliest));
  for (const auto& [index, word] : candidates_) {
    Call& call = batch.calls[index];
    const std::optional<uint64_t> start = allocations_.start_of(word.address, on_agent_clock(call.start));
    if (!start) continue;
    const PointerArgument pointer{static_cast<uint16_t>(word.argument), static_cast<uint16_t>(word.byte),
                                  static_cast<uint8_t>(word.address % kFullAlignment), word.address - *start};
    // The agent finds a struct's pointers in any order.
    const auto place = [](const PointerArgument& one) { return std::pair(one.argument, one.byte); };
    call.pointers.insert(std::ranges::upper_bound(call.pointers, place(pointer), {}, place), pointer);
  }
  candidates_.clear();
}

}  // namespace coldtrace
