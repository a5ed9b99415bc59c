#include "agent/sampler/thread_sampler.h"

#include "agent/python/gil.h"
#include "agent/recorder/region.h"
#include "agent/recorder/stacks.h"
#include "agent/sampler/tasks.h"
#include "agent/sampler/unwinder.h"

namespace coldtrace::agent::sampler {
namespace {

using ring::WaitTarget;

// Samples find new stacks for as long as a program runs, and must leave room in the log for those of calls.
// Past this many bytes, a new sample keeps only a few frames.
constexpr uint64_t kStackAllowance = 2U << 20;
uint64_t stack_bytes = 0;

ring::DefinitionId define_stack_of(uintptr_t python_state, const std::optional<SystemCall>& call) {
  constexpr size_t kFewFrames = 6;
  const bool is_brief = stack_bytes > kStackAllowance;
  Backtrace trace = read_python_stack(python_state);
  if (is_brief && trace.count > 0) {
    trace = {{trace.frames[trace.count - 1]}, 1};
  } else if (const BinaryWalk walk; call && BinaryWalk::allowed()) {
    Backtrace native;
    native.count = unwind(call->stack_pointer, call->instruction,
                          {native.frames.data(), is_brief ? kFewFrames : ring::kMaxNativeFrames});
    place_frames({native.frames.data(), native.count});
    std::copy_n(trace.frames.begin(), trace.count, &native.frames[native.count]);
    native.count += trace.count;
    trace = native;
  }
  const uint32_t used = shared_region->header.definitions_used;
  const ring::DefinitionId stack = define_stack(trace);
  if (stack >= used / ring::kDefinitionUnit) stack_bytes += trace.count * sizeof(ring::Frame);
  return stack;
}

void add_gil_holder(ring::SampleRecord& sample, uintptr_t python_state, const SystemCall& call) {
  if (call.number != SYS_futex) return;
  const std::optional<python::GilHolder> holder = python::find_gil_holder(python_state, call.arguments[0]);
  if (!holder) return;
  sample.wait = ring::Wait::Signal;
  sample.target = WaitTarget::Gil;
  if (holder->thread != 0) sample.gil_holder = {holder->thread, define_stack_of(holder->state, std::nullopt)};
}

bool may_wait_for_producers(const ring::SampleRecord& sample) {
  return sample.wait != ring::Wait::None && sample.target != WaitTarget::Timer &&
         sample.target != WaitTarget::Disk && sample.target != WaitTarget::Terminal &&
         sample.target != WaitTarget::Device && sample.target != WaitTarget::Gil;
}

}  // namespace

std::optional<ring::SampleRecord> ThreadSampler::take(uint32_t thread, uintptr_t python_state,
                                                      ring::SampleTrigger trigger, uint64_t last_call) {
  if (last_call != last_call_) {
    last_call_ = last_call;
    previous_ = {};
    usage_ = {};
  }

  const uint64_t cpu_time = thread_cpu_time(thread);
  if (cpu_time == 0) return std::nullopt;
  ring::SampleRecord sample{.thread = thread, .time = now(), .trigger = trigger};
  const bool is_where_it_was =
      previous_.wait != ring::Wait::None && cpu_time == cpu_time_ && previous_.target != WaitTarget::Gil;
  const ThreadState state = read_state(thread);
  sample.wait = state.kind.wait;
  sample.target = state.kind.target;
  sample.target_name = state.target_name;
  if (state.call) add_gil_holder(sample, python_state, *state.call);
  sample.stack = is_where_it_was ? previous_.stack : define_stack_of(python_state, state.call);

  if (state.is_blocked() && thread_cpu_time(thread) != cpu_time) return std::nullopt;
  add_producers(sample, cpu_time);
  compare_with_previous(sample, cpu_time);
  return sample;
}

void ThreadSampler::add_producers(ring::SampleRecord& sample, uint64_t cpu_time) {
  const Usage before = usage_;
  usage_ = {};
  if (!may_wait_for_producers(sample)) return;
  const uint64_t not_theirs = cpu_time + now(CLOCK_THREAD_CPUTIME_ID);
  usage_.time = sample.time;
  usage_.threads_time = now(CLOCK_PROCESS_CPUTIME_ID) - not_theirs;
  if (can_use_proc()) usage_.children = read_children_usage(sample.thread);
  if (before.time == 0) return;
  sample.producers = {before.time, usage_.children.count, usage_.children.time - before.children.time,
                      usage_.threads_time - std::min(before.threads_time, usage_.threads_time)};
}

void ThreadSampler::compare_with_previous(const ring::SampleRecord& sample, uint64_t cpu_time) {
  constexpr uint64_t kBusyShare = 10;  // one part in this many
  const uint64_t work = cpu_time - cpu_time_ + sample.producers.children_time;
  const bool is_busy = previous_.time != 0 && kBusyShare * work >= sample.time - previous_.time;
  // An idle thread may move between a few places for ever, so its moves are recorded ever more rarely.
  const bool has_moved =
      sample.stack != reported_stack_ && sample.wait != ring::Wait::None && sample.time >= move_due_at_;
  shows_change_ = is_busy || has_moved || previous_.time == 0;
  if (shows_change_) {
    reported_stack_ = sample.stack;
    move_due_at_ = is_busy ? 0 : sample.time + (sample.time - std::min(last_call_, sample.time));
  }
  previous_ = sample;
  cpu_time_ = cpu_time;
}

}  // namespace coldtrace::agent::sampler
