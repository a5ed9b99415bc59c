#include "collector/analysis/progress/thread_states.h"

#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

Site stack_with_id(int64_t id, const Definitions& definitions) {
  const Site* site = definitions.find_site(static_cast<StackId>(id));
  return site != nullptr ? *site : Site();
}

void set_wait(ThreadState& state, int64_t wait, int64_t target) {
  state.wait = wait <= static_cast<int64_t>(Wait::Last) ? static_cast<Wait>(wait) : Wait::Unknown;
  if (target <= static_cast<int64_t>(WaitTarget::Last)) state.target = static_cast<WaitTarget>(target);
}

// Only the collector can take the native stack of a thread that runs.
void add_native_stack(Site& stack, Site native) {
  native.via.insert(native.via.end(), stack.via.begin(), stack.via.end());
  native.frames.insert(native.frames.end(), stack.frames.begin(), stack.frames.end());
  if (has_place(&stack) && native.line == 0) {
    stack.via = std::move(native.via);
    stack.frames = std::move(native.frames);
    stack.runtime_call = std::move(native.runtime_call);
  } else {
    stack = std::move(native);
  }
}

void add_own_record(ThreadState& state, Nanos time, const ProgressRecord& record,
                    const Definitions& definitions) {
  const ProgressRecord::Thread& own = record.thread(state.thread);
  if (state.is_running() && own.native_sample && own.native_sample->end > own.worked_at)
    add_native_stack(state.stack, stack_with_id(own.native_sample->values[0], definitions));
  if (own.poll != 0 && own.polled_at + policy::kPollingPause > time) {
    state.api = definitions.name(own.poll);
    state.polls = true;
  }
  if (is_anonymous_function(state.stack.function)) state.stack.function.clear();
  if (state.is_in_call() && !state.stack.runtime_call.empty() && !state.api.starts_with("cuda"))
    state.api = state.stack.runtime_call;
}

}  // namespace

ThreadStates ThreadStates::of(const ProgressRecord::Dump& dump, const ProgressRecord& record,
                              const Definitions& definitions) {
  ThreadStates states{dump.interval, dump.content.flags, static_cast<uint32_t>(dump.content.children), true};
  for (const HostSample& host_sample : dump.threads) {
    const auto content = host_sample.as<host_sample::DumpedThread>();
    ThreadState state{{.thread = host_sample.thread,
                       .child = definitions.name(static_cast<NameId>(content.target_name)),
                       .stack = stack_with_id(content.stack, definitions)},
                      static_cast<ThreadId>(content.holder),
                      content.flags,
                      host_sample.start};
    set_wait(state, content.wait, content.target);
    // A call that has only just begun is one of many, as a poll is.
    if (host_sample.start <= dump.interval.start)
      state.api = definitions.name(static_cast<NameId>(content.api));
    if (state.target == WaitTarget::Socket) state.child.clear();
    add_own_record(state, dump.interval.end, record, definitions);
    states.threads.push_back(std::move(state));
  }
  return states;
}

ThreadStates ThreadStates::from_samples(Nanos now, const ProgressRecord& record,
                                        const Definitions& definitions) {
  ThreadStates states{{now, now}};
  const auto state_of = [&](ThreadId thread) -> ThreadState& {
    const auto found = std::ranges::find(states.threads, thread, &ThreadState::thread);
    return found != states.threads.end()
               ? *found
               : states.threads.emplace_back(ThreadState{{thread}, 0, dump::kUsesGpu});
  };
  for (const auto& [id, own] : record.threads()) {
    if (!own.sample || own.sample->end <= own.worked_at) continue;
    const auto content = own.sample->as<host_sample::StackSample>();
    ThreadState& state = state_of(id);
    state.stack = stack_with_id(content.stack, definitions);
    set_wait(state, content.wait, content.target);
    if (state.target != WaitTarget::Socket)
      state.child = definitions.name(static_cast<NameId>(content.target_name));
    if (state.is_running()) state.flags |= dump::kIsBusy;
  }
  for (const CallInFlight& call : record.in_flight()) {
    if (call.since + policy::kPollingPause > now) continue;
    state_of(call.thread).api = definitions.name(call.api);
    state_of(call.thread).in_call_since = call.since;
  }
  std::ranges::sort(states.threads, {}, &ThreadState::thread);
  for (ThreadState& state : states.threads) add_own_record(state, now, record, definitions);
  return states;
}

}  // namespace coldtrace
