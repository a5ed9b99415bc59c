#include "collector/analysis/attribution/device_causes.h"

#include "collector/analysis/attribution/causes/managed_memory.h"
#include "collector/frameworks/kernel_operations.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxLatestStreams = 4096;

Segment device_segment(const Call& call, Interval interval, Key position, CauseShare share) {
  return {.interval = interval,
          .position = position,
          .place = place_of(call),
          .thread = call.thread,
          .kind = call.kind,
          .shares = {{share}},
          .on_device = true};
}

}  // namespace

DeviceCauses::KernelTraits DeviceCauses::traits_of_kernel(const Call& call) {
  if (call.kind != CallKind::Launch) return {};
  const auto [entry, is_new] = kernels_.try_emplace(call.subject);
  if (is_new) {
    const std::string name = process_.definitions.name(call.subject);
    entry->second = {coldtrace::is_collective(name), coldtrace::is_fp32_product(name)};
  }
  return entry->second;
}

// The edge is inferred: the work started just as another stream's ended.
Segment DeviceCauses::explain_delay(const Call& call, const DeviceOp& op, Interval delay) const {
  Segment segment = device_segment(call, delay, make_key(call.api, call.subject, 1),
                                   {Cause::DeviceSlow, delay.length(), true});
  Nanos nearest = policy::kAtOnce;
  for (const auto& [key, other] : streams_) {
    const Nanos before = op.start - other.op.end;
    if (other.op.device != op.device || other.op.stream == op.stream || before < 0 ||
        before >= std::min(nearest, delay.length() / 2))
      continue;
    nearest = before;
    segment.shares = {{{Cause::StreamWait, delay.length(), false}}};
    segment.evidence = {
        .other_thread = other.thread, .other_api = other.place.api, .other_stack = other.place.stack};
  }
  return segment;
}

std::optional<Cause> DeviceCauses::known_reason_to_run_long(const Call& call) {
  if (is_collective(call)) return Cause::PeerWait;
  if (process_.has_managed_memory &&
      causes::major_faults(process_.host, call.thread, {call.start - policy::kCounterInterval, call.start}) >
          0)
    return Cause::ManagedMemory;
  return std::nullopt;
}

void DeviceCauses::attribute(const CallContext& context, const DeviceOp& op, Nanos ready_at,
                             SubmittedWork& work, std::vector<Segment>& segments) {
  const Call& call = context.call;
  const Interval delay{std::min(std::max(call.end, ready_at), op.start), op.start};
  work.run = op.end - op.start;
  work.delay = delay.length();
  if (work.delay >= policy::kMinSegment) segments.push_back(explain_delay(call, op, delay));
  if (streams_.size() > kMaxLatestStreams) streams_.clear();
  streams_[make_key(op.device, op.stream)] = {op, call.thread, place_of(call)};
  if (!call.runs_kernels() || call.has(Call::kFirst)) return;

  const Nanos for_same_work = usual_runs_.add(work.with_scalars, work.run);
  const Nanos for_same_shape = usual_runs_.add(work.shapes, work.run);
  Nanos usual = for_same_work != 0 ? for_same_work : for_same_shape;
  if (is_collective(call)) usual = usual_runs_.or_usual_collective(usual, work.run);
  work.longer = for_same_work != 0 ? std::max<Nanos>(work.run - usual, 0) : 0;
  if (usual == 0 || work.run < policy::kRanLong * usual + policy::kMinSegment) return;
  // With other arguments it may have been more work, unless something else speaks for a stall.
  const std::optional<Cause> reason = known_reason_to_run_long(call);
  if (!reason && for_same_work == 0) return;
  segments.push_back(device_segment(call, {op.start, op.end}, make_key(call.api, call.subject, 2),
                                    {reason.value_or(Cause::DeviceSlow), work.run - usual, !reason}));
  segments.back().evidence.ran_long = true;
}

Cause why_device_was_slow(const GpuRecord& gpus, Interval interval, Evidence& evidence) {
  evidence.gpu = gpus.shared(interval);
  // A kernel may run long for its data, beside a process that only holds a context.
  if (evidence.gpu && (!evidence.ran_long || gpus.is_newcomer(*evidence.gpu))) return Cause::GpuShared;
  evidence.gpu = evidence.ran_long ? gpus.slowed(interval) : std::nullopt;
  return evidence.gpu ? Cause::GpuClocks : Cause::DeviceSlow;
}

}  // namespace coldtrace
