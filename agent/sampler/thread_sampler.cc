#include "agent/sampler/thread_sampler.h"

#include "agent/python/gil.h"
#include "agent/sampler/sampled_stack.h"
#include "agent/sampler/tasks.h"

namespace coldtrace::agent::sampler {
namespace {

using ring::WaitTarget;

void add_gil_holder(ring::SampleRecord& sample, uintptr_t python_state, const SystemCall& call) {
  if (call.number != SYS_futex) return;
  const std::optional<python::GilHolder> holder = python::find_gil_holder(python_state, call.arguments[0]);
  if (!holder) return;
  sample.wait = ring::Wait::Signal;
  sample.target = WaitTarget::Gil;
  if (holder->thread != 0)
    sample.gil_holder = {holder->thread, define_sampled_stack(holder->state, std::nullopt)};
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
  sample.stack = is_where_it_was ? previous_.stack : define_sampled_stack(python_state, state.call);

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
