#include "collector/analysis/progress/wait_chain.h"

#include "collector/analysis/policy.h"
#include "collector/frameworks/collectives.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

using State = OpenUnit::State;

bool waits_for_own_child(const ThreadState& thread) {
  return thread.wait == Wait::Child || thread.target == WaitTarget::Child || waits_for_child(&thread.stack) ||
         (thread.target == WaitTarget::Pipe && !thread.child.empty());
}

bool waits_for_outside(const ThreadState& thread) {
  return (thread.wait == Wait::Input || thread.has(dump::kWaitsAcrossProcesses)) &&
         thread.target != WaitTarget::Timer && !waits_for_own_child(thread) && !loads_data(&thread.stack) &&
         !is_library_thread(&thread.stack);
}

// A library's own thread may be polling.
bool calls_gpu(const ThreadState& thread) {
  return thread.has(dump::kCallsGpu) && !is_library_thread(&thread.stack);
}

bool wants_lock(const ThreadWait& thread) {
  return waits_for_python_lock(&thread.stack) && thread.wait == Wait::Signal;
}

bool compiles(const ThreadState& thread) { return !role_of(&thread.stack).compiler.empty(); }

// The driver may compile PTX in any of these.
bool may_load_code(const std::string& api) {
  return std::ranges::any_of(std::array{"Launch", "Load", "Link", "Get", "Instantiate", "Program"},
                             [&](const char* part) { return api.find(part) != std::string::npos; });
}

class Follower {
 public:
  explicit Follower(const ChainContext& context) : context_(context), states_(context.states) {}

  WaitChain follow(const ThreadState& from) && {
    for (const ThreadState* thread = &from; thread != nullptr;) {
      if (has_visited(*thread)) return end_in(State::Deadlock);
      chain_.threads.push_back(*thread);
      chain_.threads.back().is_inferred = std::exchange(is_inferred_, false);
      chain_.progress_at = std::max(chain_.progress_at, context_.record.thread(thread->thread).worked_at);
      const ThreadState* holder = states_.find(thread->holder);
      if (holder != nullptr) {
        thread = holder;
      } else if (const std::optional<State> state = state_of(*thread)) {
        return end_in(*state);
      } else {
        const ThreadState* next = likely_waker(*thread);
        if (next == nullptr) return end_in(without_waker(*thread));
        thread = next;
        is_inferred_ = true;
      }
    }
    return std::move(chain_);
  }

 private:
  WaitChain end_in(State state) {
    chain_.state = state;
    if (state == State::Busy) chain_.threads.back().wait = Wait::None;
    if (state == State::Peers) chain_.threads.back().awaits_peers = true;
    return std::move(chain_);
  }
  bool has_visited(const ThreadState& thread) const {
    return std::ranges::count(chain_.threads, thread.thread, &ThreadWait::thread) > 0;
  }
  const ThreadState* other_that(auto holds) const {
    const auto found = std::ranges::find_if(
        states_.threads, [&](const ThreadState& one) { return !has_visited(one) && holds(one); });
    return found != states_.threads.end() ? &*found : nullptr;
  }
  bool is_any_other_busy() const {
    return other_that([](const ThreadState& one) { return one.has(dump::kIsBusy) && one.api.empty(); }) !=
           nullptr;
  }

  // A worker's queue is fed by its parent, which is the outside world. A parent's is fed by its own workers.
  bool awaits_own_workers(const ThreadWait& thread) const {
    const ThreadWait& own = chain_.threads.front();
    const bool has_workers =
        states_.children > 0 || context_.record.thread(own.thread).children_worked_at != 0;
    return talks_to_processes(&thread.stack) && !runs_as_worker(own.stack) && !often_idles_at(own) &&
           (has_workers || own.target == WaitTarget::Pipe);
  }
  bool listens(const ThreadState& thread) const {
    return waits_for_outside(thread) && !awaits_own_workers(thread);
  }

  // A monitoring thread does a little I/O or runs a child now and then, which ends no wait on an event or a
  // lock.
  bool shows(dump::ProcessFlag activity, const ThreadState& thread) const {
    const bool needs_more = thread.wait == Wait::Signal && thread.stack.file.ends_with(".py") &&
                            !waits_for_thread(&thread.stack) && !loads_data(&thread.stack) &&
                            !talks_to_processes(&thread.stack) && !compiles(thread) &&
                            !thread.has(dump::kWakes);
    return states_.has(activity) && (!needs_more || states_.has(dump::kIsSustained));
  }

  // Empty if it waits for something that has no owner, and that another thread might bring about.
  std::optional<State> state_of(const ThreadState& thread) {
    if (calls_gpu(thread)) return State::Progress;
    if (!thread.api.empty()) {
      const bool loads = thread.is_running() && thread.is_in_call() && may_load_code(thread.api) &&
                         !context_.has_queued_work;
      return loads || (thread.is_running() && is_driver_compiler(&thread.stack)) ? State::Progress
                                                                                 : State::Device;
    }
    if (waits_for_peers(&thread.stack)) {
      const auto transfers = [](const ThreadState& one) { return one.has(dump::kTransfers); };
      return std::ranges::any_of(states_.threads, transfers) ? State::Progress : State::Peers;
    }
    if (shows(dump::kDoesIo, thread) || thread.has(dump::kTransfers) || thread.wait == Wait::Disk)
      return State::Progress;
    // A compiler that waits for a stale lock is not at work.
    if ((compiles(thread) || is_driver_compiler(&thread.stack)) &&
        (thread.has(dump::kIsBusy) || is_any_other_busy() || !states_.is_whole))
      return State::Progress;
    if (thread.has(dump::kIsBusy)) return busy_or_idle(thread);
    if (thread.is_running()) return State::Progress;  // It has only just woken.

    if (listens(thread)) return context_.is_inside_unit ? State::Blocked : State::Idle;
    chain_.progress_at =
        std::max(chain_.progress_at, context_.record.thread(thread.thread).children_worked_at);
    if (shows(dump::kHasBusyChild, thread)) return State::Progress;
    if (waits_for_own_child(thread)) return State::Blocked;
    if (!context_.is_overtaken)
      chain_.progress_at = std::max(chain_.progress_at, context_.record.worked_at());
    const auto works = [](const ThreadState& one) {
      return calls_gpu(one) || one.wait == Wait::Disk ||
             (!is_library_thread(&one.stack) && one.has(dump::kTransfers)) ||
             (one.has(dump::kIsBusy) && compiles(one));
    };
    return other_that(works) != nullptr ? std::optional(State::Progress) : std::nullopt;
  }

  bool has_paused_before(const ThreadWait& thread) const {
    return context_.record.longest_pause_at(&thread.stack, context_.definitions).has_value();
  }
  // Idle time elsewhere in the loop, such as a sleep that paces it, says nothing of this wait.
  bool often_idles_at(const ThreadWait& thread) const {
    return context_.is_often_idle && has_paused_before(thread);
  }
  bool has_listener() const {
    return other_that([this](const ThreadState& one) { return listens(one); }) != nullptr;
  }

  // A server may poll for its requests.
  State busy_or_idle(const ThreadState& thread) const {
    if (context_.is_inside_unit) return State::Busy;
    if (has_listener() && has_paused_before(thread)) return State::Idle;
    return states_.is_whole ? State::Busy : State::Undecided;
  }

  // Empty unless the pause may be a server's wait for its next request.
  std::optional<State> idleness() const {
    const ThreadWait& own = chain_.threads.front();
    if (context_.is_inside_unit || loads_data(&own.stack) || own.wait == Wait::Lock || wants_lock(own) ||
        awaits_own_workers(own))
      return std::nullopt;
    if (has_listener()) return has_paused_before(own) ? State::Idle : State::Undecided;
    // A worker may poll for its next job with short sleeps.
    if (own.wait == Wait::Timer && !states_.find(own.thread)->has(dump::kWakes)) return std::nullopt;
    const bool awaits_result = waits_for_thread(&own.stack) && !waits_for_work(&own.stack);
    if (often_idles_at(own) && !awaits_result) return State::Idle;
    return states_.is_whole ? std::nullopt : std::optional(State::Undecided);
  }

  State without_waker(const ThreadState& thread) const {
    if (const std::optional<State> idle = idleness()) return *idle;
    // Python's locks have no owner. But if each of the threads wants one, and no other is left to release
    // any, they hold each other's.

    return wants_lock(thread) && std::ranges::count_if(chain_.threads, wants_lock) > 1 ? State::Deadlock
                                                                                       : State::Blocked;
  }

  const ThreadState* likely_waker(const ThreadState& thread) const {
    if (thread.wait != Wait::Signal && thread.wait != Wait::Unknown) return nullptr;
    // A framework's own thread may make the call that the program's waits for.
    const Nanos since = chain_.progress_at - policy::kPollingPause;
    if (const auto* caller = other_that(
            [&](const ThreadState& one) { return one.is_in_call() && one.in_call_since >= since; }))
      return caller;
    if (const auto* worker =
            other_that([](const ThreadState& one) { return carries_out_collective(&one.stack); }))
      return worker;
    if (idleness() || !states_.is_whole) return nullptr;
    const auto is_programs = [](const ThreadState& one) { return has_place(&one.stack); };
    if (const auto* busy = other_that([&](const ThreadState& one) {
          return is_programs(one) && one.has(dump::kIsBusy) && one.is_running();
        }))
      return busy;
    const bool is_at_lock = wants_lock(thread);
    if (!is_at_lock && !waits_for_thread(&thread.stack) && !role_of(&thread.stack).awaits_backward_pass)
      return nullptr;
    // A worker whose queue is empty, or a thread that only joins others, holds nothing back. Nor does one on
    // a timer.
    const auto may_wake = [&](const ThreadState& one) {
      return is_programs(one) &&
             (is_at_lock ? wants_lock(one)
                         : !waits_for_work(&one.stack) && one.wait != Wait::Timer && !one.has(dump::kWakes));
    };
    const ThreadState* first = other_that(may_wake);
    const bool is_only =
        first != nullptr && (is_at_lock || other_that([&](const ThreadState& one) {
                                             return may_wake(one) &&
                                                    !may_be_same_statement(&one.stack, &first->stack);
                                           }) == nullptr);
    return is_only ? first : nullptr;
  }

  const ChainContext& context_;
  const ThreadStates& states_;
  WaitChain chain_;
  bool is_inferred_ = false;
};

}  // namespace

WaitChain follow_waits(const ThreadState& from, const ChainContext& context) {
  return Follower(context).follow(from);
}

}  // namespace coldtrace
