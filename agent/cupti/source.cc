#include "agent/cupti/source.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/clock.h"
#include "agent/cupti/activity.h"
#include "agent/cupti/callbacks.h"
#include "agent/cupti/imports.h"
#include "agent/cupti/leak_watch.h"
#include "agent/cupti/library.h"
#include "agent/cupti/records.h"
#include "agent/cupti/removal.h"
#include "agent/driver.h"
#include "agent/own_threads.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/relaxed_capture.h"
#include "agent/session.h"
#include "agent/standard_error.h"
#include "agent/wrap/loader.h"
#include "common/settings.h"

namespace coldtrace::agent::cupti {
namespace {

using ring::Level;

constexpr Reason kTaken = reason("cupti-taken");

std::atomic<bool> wanted_by_program{false};
std::atomic<bool> attached{false};
std::atomic<pid_t> started_in{0};
// Inside cuInit the driver cannot be asked about its GPUs.
bool awaits_devices = false;
// Keeps a flush from running into a hand-over, after which the buffers are another client's.
pthread_mutex_t control_mutex = PTHREAD_MUTEX_INITIALIZER;

class Controlling {
 public:
  Controlling() { pthread_mutex_lock(&control_mutex); }
  Controlling(const Controlling&) = delete;
  Controlling& operator=(const Controlling&) = delete;
  ~Controlling() { pthread_mutex_unlock(&control_mutex); }
};

Reason explain(CUptiResult result) {
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) return kTaken;
  const char* name = nullptr;
  library.result_string(result, &name);
  if (name == nullptr) return advise_other_copy(reason("cupti-unknown-error"));
  Reason problem = reason("cupti-error");
  problem.argument = name;
  return advise_other_copy(problem);
}

// The host memory that CUPTI may leak, and as much again for records that wait for the GPU.
uint64_t memory_limit() {
  constexpr uint64_t kDefault = 256'000'000;
  static uint64_t limit = 0;
  if (limit != 0) return limit;
  const std::string_view text = setting("COLDTRACE_CUPTI_MEMORY");
  const std::optional<uint64_t> size = text.empty() ? kDefault : parse_size(text);
  if (!size) warn("COLDTRACE_CUPTI_MEMORY=%s is not a size, so using 256 MB; write it like 1GB", text.data());
  return limit = size.value_or(kDefault);
}

// CUPTI's own threads would inherit the program's pinning and priority.
int create_cupti_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                        void* data) {
  const int error = pthread_create(thread, attributes, run, data);
  if (error != 0) return error;
  pthread_setname_np(*thread, kThreadName);
  move_to_own_cpus(*thread);
  return 0;
}

// Nsight's tools come in this way, and may not have started CUPTI yet.
bool another_tool_is_injected() {
  const char* path = getenv("CUDA_INJECTION64_PATH");
  return path != nullptr && path[0] != '\0' && std::strstr(path, "libcoldtrace") == nullptr;
}

// Returns what went wrong, if anything.
std::optional<Reason> take_cupti(Start start) {
  started_in = getpid();
  if (wanted_by_program || another_tool_is_injected()) return kTaken;
  const ThisThread unrecorded;  // CUPTI's own driver calls are not the program's.
  if (const std::optional<Reason> problem = load_library()) return problem;
  awaits_devices = start == Start::InsideInit;
  if (const std::optional<Reason> problem = awaits_devices ? std::nullopt : known_hang()) return problem;
  if (start == Start::Late && !is_removable()) return advise_other_copy(reason("cupti-not-removable"));
  memory_limit();             // The environment may not be read later, while the program changes it.
  forget_impossible_times();  // A detach leaves all unfinished work without times.
  if (presence() == Presence::Leaving) {
    set_discarding(false);
    resume_calls();
  } else {
    const ReplacedImport replaced("pthread_create", create_cupti_thread);
    if (const CUptiResult result = start_callbacks(start); result != CUPTI_SUCCESS) return explain(result);
    attached = true;
    if (const CUptiResult result = start_activity(start); result != CUPTI_SUCCESS) {
      strand();
      return explain(result);
    }
  }
  note_started();
  return std::nullopt;
}

void note_step_down(const Reason& problem) {
  restate_unavailable(kSourceName, problem);
  if (!has_wrappers() && current_level != Level::Full)
    restate_unavailable("calls", reason("calls-need-preload"));
  const bool calls_go_on = has_wrappers() || current_level == Level::Full;
  warn("%s: %s", calls_go_on ? "going on without device times" : "recording ends here",
       sentence_of(problem).data());
}

void note_unfinished_work() { define_unavailable("last-device-times", reason("unfinished-work")); }

void warn_if_leak_goes_on() {
  if (presence() != Presence::Stranded || !library.traits.leaks_after_graphs || !leak_watch.has_graph())
    return;
  warn(
      "CUPTI cannot be removed beside a kernel that never ends, and it leaks 32 bytes a launch in a program "
      "with graphs; restart the program with COLDTRACE_LEVEL=light");
}

void step_down(const Reason& problem) {
  remove(kShortHold, Level::Light);
  note_step_down(problem);
  if (presence() == Presence::Leaving) note_unfinished_work();
  warn_if_leak_goes_on();
}

void give_up_impossible_times() {
  const Reason problem = advise_other_copy(reason("cupti-impossible-times"));
  forget_impossible_times();
  if (has_wrappers()) return step_down(problem);
  set_discarding(true);  // Its callbacks are the only source of calls.
  note_step_down(problem);
}

void give_up_waiting_for_gpu() {
  const bool was_recording = presence() == Presence::Recording;
  if (was_recording && has_wrappers()) set_level(Level::Light);
  set_discarding(true);  // They would flood the rings, and come too late to be judged.
  strand(was_recording && !has_wrappers());
  if (was_recording) {
    note_unfinished_work();
    note_step_down(reason("cupti-holds-records"));
  }
  warn_if_leak_goes_on();
}

void check_devices() {
  if (!awaits_devices || !has_context()) return;
  awaits_devices = false;
  describe_devices();
  if (const std::optional<Reason> problem = known_hang()) step_down(*problem);
}

void note_graphs_timed_by_node() {
  if (!is_forced_to_time_nodes() || !leak_watch.has_graph()) return;
  define_unavailable("whole-graph-times", advise_other_copy(reason("cupti-times-nodes")));
}

void check_health() {
  if (bytes_awaiting_gpu() > memory_limit()) return give_up_waiting_for_gpu();
  if (presence() == Presence::Leaving) {
    if (!retry_removal()) {
      warn(
          "CUPTI cannot be removed while the program keeps over 4 s of work on the GPU, so launches stay "
          "slower%s",
          library.traits.leaks_after_graphs && leak_watch.has_graph()
              ? " and it leaks 32 bytes for each; restart the program with COLDTRACE_LEVEL=light"
              : " for now");
    }
    return;
  }
  if (are_times_impossible()) return give_up_impossible_times();
  // Ahead of the limit, since the removal may take several attempts.
  if (library.traits.leaks_after_graphs && leak_watch.leaked_bytes() > memory_limit() - memory_limit() / 8) {
    step_down(reason("cupti-leaks"));
  }
}

// Only a client of the second version of CUPTI's calls can ask to share it. Some calls serve both versions.
bool may_want_to_share(std::string_view symbol) {
  std::array<char, 64> second_version{};
  snprintf(second_version.data(), second_version.size(), "%.*s_v2", static_cast<int>(symbol.size()),
           symbol.data());
  const bool may = real_dlsym(library.handle, "cuptiActivitySetAttribute_v2") != nullptr &&
                   real_dlsym(library.handle, second_version.data()) == nullptr;
  dlerror();
  return may;
}

bool is_running() { return presence() == Presence::Recording || presence() == Presence::Leaving; }

}  // namespace

void start(Start start) {
  const Controlling controlling;
  if (const std::optional<Reason> problem = take_cupti(start)) {
    warn("going on at level light: %s", sentence_of(*problem).data());
    restate_unavailable(kSourceName, problem);
  } else {
    set_level(Level::Full);
  }
}

bool would_wait_for_gpu() { return presence() != Presence::Stranded && !wanted_by_program; }

std::optional<Reason> start_late(void (*raise_level)()) {
  const Controlling controlling;
  if (const std::optional<Reason> problem = take_cupti(Start::Late)) return problem;
  define_fact("late-cupti", "yes");
  raise_level();
  return std::nullopt;
}

control::Outcome stop_late(uint64_t hold) {
  const Controlling controlling;
  if (presence() == Presence::Recording) remove(hold, Level::Off);
  if (presence() == Presence::Leaving) {
    note_unfinished_work();
    return control::Outcome::CuptiLeavesLater;
  }
  return presence() == Presence::Stranded && !wanted_by_program ? control::Outcome::CuptiStays
                                                                : control::Outcome::Done;
}

bool is_leaving() { return presence() == Presence::Leaving; }

void flush(Flush what) {
  const Controlling controlling;
  if (!is_running()) return;
  const RelaxedCapture relaxed;
  const uint64_t start = now();
  library.flush_all(what == Flush::Everything ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
  if (const ThisThread thread; thread) thread->record_span(ring::SpanKind::TracerFlush, start, now(), 0);
  note_graphs_timed_by_node();
  check_devices();
  if (what == Flush::Finished && is_running()) check_health();
}

void hand_over(std::string_view symbol) {
  wanted_by_program = true;
  if (started_in != getpid()) return;  // In a forked child the lock may be held for good.
  const uint64_t start = now();
  const Controlling controlling;
  if (!is_running()) return;
  const RelaxedCapture relaxed;
  const Level next = std::min<Level>(current_level, Level::Light);
  if (presence() == Presence::Recording) restate_unavailable(kSourceName, reason("cupti-handed-over"));
  // Unless it is finalised, CUPTI 13 leaks, and refuses a profiler that asks to share it. But afterwards a
  // profiler counts one kernel too many in each graph that we have timed. An untraced program would wait for
  // its GPU here too.
  if (library.traits.leaks_after_graphs && (!leak_watch.has_graph() || may_want_to_share(symbol)))
    remove(2 * kSecond, next);
  if (is_running()) {
    set_discarding(false);
    strand();
    set_level(next);
  }
  if (const ThisThread thread; thread) thread->record_own_cost(start);
}

void* find_in_attached_copy(const char* symbol) {
  return attached ? real_dlsym(library.handle, symbol) : nullptr;
}

void note_fatal_error() {
  note_shut_down();
  if (current_level != Level::Full) return;
  set_level(Level::Light);
  note_step_down(advise_other_copy(reason("cupti-shut-down")));
}

}  // namespace coldtrace::agent::cupti
