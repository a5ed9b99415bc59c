#include "agent/recorder/thread_recorder.h"

#include "agent/clock.h"
#include "agent/driver.h"
#include "agent/environment.h"
#include "agent/gap_sampler.h"
#include "agent/nvtx/ranges.h"
#include "agent/python/frames.h"
#include "agent/recorder/allocations.h"
#include "agent/recorder/argument_scan.h"
#include "agent/recorder/copies.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/fast_clock.h"
#include "agent/recorder/fresh_graphs.h"
#include "agent/recorder/graphs.h"
#include "agent/recorder/region.h"
#include "agent/recorder/stack_limit.h"
#include "agent/recorder/stacks.h"
#include "agent/recorder/streams.h"

namespace coldtrace::agent {
namespace {

using ring::CallClass;

constexpr uint64_t kWorthBooking = 5 * kMicrosecond;

template <typename T>
const T* pointer_in(uint64_t word) {
  return reinterpret_cast<const T*>(word);
}

}  // namespace

void ThreadRecorder::enter(Api& api, const uint64_t* words, uint64_t start) {
  // Before the driver acts: afterwards another thread may already own the address or the handle.
  if (api.call.arguments == Arguments::Release) note_release(words[0], now());
  if (api.call.arguments == Arguments::Unmap) note_unmapping(words[0], words[1], now());
  if (api.call.arguments == Arguments::Unload) distrust_kernel_handles();
  abandon_calls_from_before_break();
  if (depth_ == open_.size()) return;
  if (api.name.load(std::memory_order_relaxed) == 0) api.name = define_name(api.call.name);

  // A nested call that merely does what the outer one says needs no record, and so no clock.
  const bool is_merged = depth_ > 0 && api.call.call_class == open_[0].api->call.call_class &&
                         !ring::is_set_up(api.call.call_class);
  if (start == 0 && !is_merged) start = fast_clock.read();
  if (depth_ == 0) {
    outermost_.call = {.header = {sizeof(ring::CallRecord), ring::RecordType::Call, 0}};
    ring_.begin_call(api.name, start);
  }
  open_[depth_++] = {&api, start};
}

Pointers ThreadRecorder::describe_launch(const Api& api, const AcceptedLaunch& launch) {
  if (depth_ == 0) return Pointers::Aligned;
  ring::CallRecord& call = outermost_.call;
  const Kernel* kernel = find_kernel(launch);
  bool is_new = false;
  if (kernel == nullptr) {
    const uint64_t start = now();
    const LearnedKernel learned = learn_kernel(launch);
    kernel = learned.kernel;
    is_new = learned.first;
    const bool first = is_new && !missed_start;
    if (first) call.header.flags |= ring::kFirst;
    if (const uint32_t limit = first ? stack_limit_if_raised(launch.context) : 0)
      record_span(ring::SpanKind::StackGrowth, start, start, thread_, limit);
    if (kernel != nullptr) record_own_cost(start);
  }
  call.pointer_count = 0;
  call.stream = describe_stream(launch.stream, api.call);
  describe(kernel, launch, outermost_);
  const bool is_odd_anew = note_misalignment(kernel, outermost_);
  owes_stack_ = is_odd_anew || is_new;
  return is_odd_anew ? Pointers::OddAnew : call.pointer_count != 0 ? Pointers::Odd : Pointers::Aligned;
}

void ThreadRecorder::describe_kernel(ring::DefinitionId name, const std::array<uint32_t, 3>& grid,
                                     const std::array<uint32_t, 3>& block, uint32_t scalars, bool is_first) {
  if (depth_ != 1) return;
  ring::CallRecord& call = outermost_.call;
  call.header = {offsetof(ring::LaunchRecord, pointers), ring::RecordType::Launch,
                 static_cast<uint8_t>(is_first ? ring::kFirst : 0)};
  call.subject = name;
  outermost_.grid = grid;
  outermost_.block = block;
  outermost_.shared_bytes = 0;
  outermost_.scalars = scalars;
}

void ThreadRecorder::describe_transfer(uint64_t bytes, bool blocks) {
  if (depth_ != 1) return;
  outermost_.call.bytes = bytes;
  if (blocks) outermost_.call.header.flags |= ring::kBlocking;
}

bool ThreadRecorder::enter_routine_launch(Api& api) {
  if (depth_ != 0 || !api.used.load(std::memory_order_acquire)) [[unlikely]]
    return false;
  const uint64_t start = fast_clock.read();
  outermost_.call = {.header = {sizeof(ring::CallRecord), ring::RecordType::Call, 0}};
  ring_.begin_call(api.name.load(std::memory_order_relaxed), start);
  open_[0] = {&api, start};
  depth_ = 1;
  return true;
}

bool ThreadRecorder::leave_routine_launch(const Api& api, const AcceptedLaunch& launch,
                                          uint32_t correlation) {
  const uint64_t start = open_[0].start;
  const uint64_t end = fast_clock.read();
  const Kernel*& recent =
      recent_kernels_[mix(reinterpret_cast<uintptr_t>(launch.function)) % recent_kernels_.size()];
  if (!is_current(recent, launch)) [[unlikely]]
    recent = find_kernel(launch);
  const Kernel* kernel = recent;
  if (depth_ != 1 || open_[0].api != &api || !api.used.load(std::memory_order_relaxed) || kernel == nullptr)
      [[unlikely]]
    return false;
  auto* record = static_cast<ring::LaunchRecord*>(ring_.reserve(sizeof(ring::LaunchRecord)));
  if (record == nullptr || !stacks_.pass_if_prompt(CallClass::Launch, start, end)) [[unlikely]]
    return false;
  record->call = {.api = api.name.load(std::memory_order_relaxed),
                  .start = start,
                  .end = end,
                  .correlation = correlation,
                  .call_class = CallClass::Launch,
                  .stream = describe_stream(launch.stream, api.call)};
  describe(kernel, launch, *record);
  if (record->call.pointer_count != 0 && new_misalignment(*kernel, *record) != 0) [[unlikely]]
    return false;
  const ring::DefinitionId subject = record->call.subject;
  ring_.commit(record->call.header.size);
  ring_.end_call(subject);
  ring_.note_work(end);
  depth_ = 0;
  return true;
}

void ThreadRecorder::leave(Api& api, const uint64_t* words, int result, uint32_t correlation, uint64_t end) {
  abandon_calls_from_before_break();
  uint32_t depth = depth_;
  while (depth > 0 && open_[depth - 1].api != &api) --depth;
  if (depth == 0) return;  // It began before we were listening.
  depth_ = depth - 1;
  const uint64_t start = open_[depth_].start;
  if (end == 0 && start != 0) end = std::max(start, fast_clock.read());

  const bool has_own_record = depth_ > 0 && start != 0;
  if (has_own_record) [[unlikely]]
    nested_ = {.header = {sizeof nested_, ring::RecordType::Call, ring::kNested}};
  ring::CallRecord& call = has_own_record ? nested_ : outermost_.call;
  call.header.flags |= api.call.flags;
  if (api.call.stream_at != kNone)
    call.stream =
        describe_stream(api.call.stream_at == kDefaultStream ? 0 : words[api.call.stream_at], api.call);
  if (api.call.event_at != kNone) call.event = handle_id(words[api.call.event_at]);
  if (call.correlation == 0) call.correlation = correlation;
  if (result == kSuccess && api.call.arguments != Arguments::Ignored &&
      api.call.arguments < Arguments::Launch)
    read_arguments(api, words, call);
  if (result == kSuccess && api.call.call_class == CallClass::Context && words[0] != 0) {
    note_context(*pointer_in<void*>(words[0]));
    describe_context(api.call.arguments == Arguments::Device ? static_cast<int>(words[1]) : -1);
  }
  if (start == 0) {
    if (api.call.call_class == CallClass::Copy) call.subject = api.name;  // It tells the direction.
    return;
  }
  call.api = api.name;
  call.call_class = api.call.call_class;
  call.start = start;
  call.end = end;
  call.result = static_cast<uint16_t>(result);
  if (depth_ == 0) {
    finish_outermost(api);
  } else {
    ring_.write(&nested_, sizeof nested_);
  }
}

void ThreadRecorder::read_arguments(const Api& api, const uint64_t* words, ring::CallRecord& call) {
  switch (api.call.arguments) {
    case Arguments::SizeThird:
      call.bytes = words[2];
      break;
    case Arguments::AnyCopy:
      call.bytes = words[2];
      [[fallthrough]];
    case Arguments::Copy2D:
    case Arguments::Copy3D:
      if (stays_on_device(api.call.arguments, words)) call.header.flags &= ~ring::kBlocking;
      break;
    case Arguments::Allocate:
    case Arguments::AllocateRows:
      call.bytes =
          api.call.arguments == Arguments::Allocate ? words[1] : *pointer_in<size_t>(words[1]) * words[3];
      if (words[0] != 0) note_allocation(*pointer_in<uint64_t>(words[0]), call.bytes);
      break;
    case Arguments::Register:
    case Arguments::Map:
      call.bytes = words[1];
      note_allocation(words[0], call.bytes, api.call.arguments == Arguments::Map);
      break;
    case Arguments::Image:
      call.subject = define_binary_at(words[1]);
      if (call.subject == 0) describe_compilers();
      break;
    case Arguments::Path:
      call.subject = define_name(pointer_in<char>(words[1]));
      break;
    case Arguments::NewGraph:
      if (words[0] != 0) fresh_graphs.add(*pointer_in<uint64_t>(words[0]));
      break;
    case Arguments::Graph:
      if (fresh_graphs.take(words[0])) call.header.flags |= ring::kFirst;
      if (api.call.call_class == CallClass::GraphLaunch) call.bytes = handle_id(words[0]);
      break;
    case Arguments::NewStream:
    case Arguments::NewGreenStream:
      call.stream =
          note_stream(*pointer_in<uint64_t>(words[0]),
                      static_cast<uint32_t>(words[api.call.arguments == Arguments::NewStream ? 1 : 2]));
      break;
    case Arguments::Limit:
      stack_limit_if_raised(current_context());  // The next launch is not to blame for it.
      break;
    case Arguments::Unload:
      distrust_kernel_handles();  // Again: another thread may have checked one while the call ran.
      break;
    default:
      break;
  }
  if (is_about_graph(api.call.arguments) && api.call.arguments != Arguments::Graph) {
    const uint64_t start = now();
    describe_graph_change(api.call.arguments, api.name, words, ring_);
    if (now() - start >= kWorthBooking) record_own_cost(start);
  }
}

void ThreadRecorder::finish_outermost(Api& api) {
  ring::CallRecord& call = outermost_.call;
  if (!api.used.load(std::memory_order_relaxed) && !api.used.exchange(true) && resumed_at == 0)
    call.header.flags |= ring::kFirst;
  if (call.result == kSuccess && ring::is_work(call.call_class)) ring_.note_work(call.end);
  const uint64_t gap_start = stacks_.previous_end();
  const bool with_stack = stacks_.deserves_stack(call) || owes_stack_;
  owes_stack_ = false;
  const bool slow = call.end - call.start > kSlowCall || call.start > gap_start + kSlowCall;
  if (slow) usage_.read(ring_);
  if (with_stack) {
    const bool cold = ring::is_set_up(call.call_class) || (call.header.flags & ring::kFirst) != 0;
    if (cold && gap_start != 0 && gap_start < call.start) sample_end_of_gap(*this, gap_start, call.start);
    note_python_state();
    call.stack = define_current_stack(python_state_);
  }
  ring_.write(&outermost_, call.header.size);
  ring_.end_call(call.subject != 0 ? call.subject : call.api);
  nvtx::announce_open_ranges(ring_, thread_);
  if (!with_stack && !slow) return;
  const uint64_t done = std::max(call.end, now());
  if (with_stack) stacks_.charge(call, done);
  if (with_stack || done - call.end >= kWorthBooking)
    record_span(ring::SpanKind::Tracer, call.end, done, thread_);
}

void ThreadRecorder::abandon_open_calls() {
  depth_ = 0;
  ring_.end_call();
}

void ThreadRecorder::abandon_calls_from_before_break() {
  if (depth_ > 0 && open_[0].start < resumed_at.load(std::memory_order_relaxed)) abandon_open_calls();
}

void ThreadRecorder::record_span(ring::SpanKind kind, uint64_t start, uint64_t end, uint32_t thread,
                                 uint32_t subject) {
  const ring::SpanRecord span{{sizeof span, ring::RecordType::Span, 0}, kind, start, end, thread, subject};
  ring_.write(&span, sizeof span);
}

void ThreadRecorder::record_sample(ring::SampleRecord sample) {
  sample.header = {sizeof sample, ring::RecordType::Sample, 0};
  ring_.write(&sample, sizeof sample);
}

void ThreadRecorder::sample_own_stack(uint64_t time) {
  const uint64_t start = now();
  note_python_state();
  record_sample({.thread = thread_,
                 .time = time,
                 .stack = define_current_stack(python_state_),
                 .trigger = ring::SampleTrigger::Gap});
  record_own_cost(start);
}

void ThreadRecorder::note_python_state() {
  __atomic_store_n(&python_state_, python::this_thread_state(), __ATOMIC_RELAXED);
}

void ThreadRecorder::record_own_cost(uint64_t start) {
  record_span(ring::SpanKind::Tracer, start, now(), thread_);
}

void ThreadRecorder::record_device_op(ring::DeviceOpRecord op) {
  op.header = {sizeof op, ring::RecordType::DeviceOp, op.header.flags};
  ring_.write(&op, sizeof op);
}

void ThreadRecorder::record_command(ring::CommandRecord command) {
  command.op.header = {sizeof command, ring::RecordType::DeviceOp, 0};
  ring_.write(&command, sizeof command);
}

}  // namespace coldtrace::agent
