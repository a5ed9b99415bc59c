#include "agent/lifecycle.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "agent/clock.h"
#include "agent/plan/identity.h"
#include "agent/plan/plan.h"
#include "agent/plan/planned_code.h"
#include "agent/plan/variables.h"
#include "agent/plan/worker.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/task_start.h"
#include "agent/wrap/loader.h"
#include "common/cuda_variables.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the C library's names.
extern "C" int __cxa_thread_atexit_impl(void (*function)(void*), void* argument, void* library);
extern "C" __attribute__((visibility("hidden"))) void* __dso_handle;
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace coldtrace::agent {
namespace {

struct EarlyEvent {
  std::atomic<uint64_t> time;  // stored last
  uint32_t thread;
  std::array<char, 52> variable;  // empty for a fork
};

// The latest matter most, since work that is done early must begin after the last of them.
constinit std::array<EarlyEvent, 64> early_events{};
std::atomic<uint32_t> early_count{0};
std::atomic<uint32_t> early_forks{0};
std::atomic<uint32_t> tied_changes{0};
std::atomic<uint32_t> loading_changes{0};
constinit uint64_t loaded_at = 0;
uint64_t linked_at = 0;
std::atomic<pid_t> region_owner{0};

plan::EarlyEvents early_events_so_far() { return {early_forks, tied_changes, loading_changes}; }

// Call once it has happened.
void note_early_event(std::string_view variable) {
  if (region_owner != 0) return;
  const KeepErrno keep;
  EarlyEvent& event = early_events[early_count++ % early_events.size()];
  event.time = 0;
  event.thread = static_cast<uint32_t>(gettid());
  event.variable = {};
  std::copy_n(variable.begin(), std::min(variable.size(), event.variable.size() - 1), event.variable.begin());
  event.time = now();
  const VariableRole role = role_of_variable(variable);
  if (!variable.empty() && role == VariableRole::None) return;
  ++(variable.empty() ? early_forks : role == VariableRole::Tied ? tied_changes : loading_changes);
  plan::note_early_event(early_events_so_far(), variable);
}

// It may get the value that it had. Looking would race with other threads, which the C library's lock keeps
// apart.
template <typename Change>
int change_variable(std::string_view name, bool removes, Change change) {
  const int result = [&] {
    const plan::VariableChange guard(name, removes);
    return change(guard.has_added());
  }();
  if (name.starts_with("CUDA_")) note_early_event(name);
  return result;
}

std::string_view text_of(const char* given) {
  const char* volatile text = given;  // The headers declare that it is never null.
  return text != nullptr ? text : "";
}

void start_over_in_child() {
  loaded_at = linked_at = now();
  early_count = early_forks = tied_changes = loading_changes = 0;
  plan::start_over_in_child();
}

uint64_t time_of_load() { return loaded_at; }

// The C library's definition of one of our exports.
template <auto& Function>
decltype(&Function) next(const char* name) {
  static std::atomic<void*> found{nullptr};
  if (found == nullptr) found = real_dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(&Function)>(found.load());
}

void watch_process(int count, char** arguments) {
  const KeepErrno keep;
  linked_at = now();
  // Now, since a look-up takes the loader's lock and clears the program's dlerror.
  next<setenv>("setenv");
  next<unsetenv>("unsetenv");
  next<putenv>("putenv");
  next<dlclose>("dlclose");
  next<exit>("exit");
  pthread_atfork(
      nullptr, [] { note_early_event({}); }, start_over_in_child);
  // `exit` runs its thread's destructors before any handler.
  const auto before_exit = [](void* /*unused*/) {
    note_exit_began();
    plan::stop_for_exit();
  };
  if (gettid() == getpid()) __cxa_thread_atexit_impl(before_exit, nullptr, &__dso_handle);
  // An agent that is loaded later has no wrappers, through which a plan hands its work over.
  const bool is_preloaded = is_ours(real_dlsym(real_dlopen(nullptr, RTLD_LAZY), "cuInit"));
  if (!is_preloaded) dlerror();
  if (is_preloaded) plan::note_invocation({arguments, static_cast<size_t>(count)});
  plan::read_plan(is_preloaded ? getenv("COLDTRACE_PLAN") : nullptr, early_events_so_far());
}
// The loader passes the arguments, but link-time optimisation would merge a `constructor` into one that drops
// them.
__attribute__((section(".init_array"), used)) void (*const watch_at_load)(int, char**) = watch_process;

}  // namespace

// The loader calls an indirect function's resolver before any constructor, which can take long.
extern "C" uint64_t (*coldtrace_note_load())() {
  timespec time;  // Clearing it could call memset, which is not yet bound.
  if (raw_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, as_argument(&time)) == 0)
    loaded_at = time.tv_sec * kSecond + time.tv_nsec;
  return time_of_load;
}
static uint64_t exec_time() __attribute__((ifunc("coldtrace_note_load")));

void describe_start(bool was_preloaded) {
  shared_region->header.exec_at = was_preloaded ? exec_time() : read_task_start("/proc/self/stat");
  if (was_preloaded) {
    define_fact("early-events", "watched");
    std::array<char, 24> time{};
    snprintf(time.data(), time.size(), "%" PRIu64, linked_at - std::min(exec_time(), linked_at));
    define_fact("linking-ns", time.data());
    plan::describe_process(early_events_so_far());
  }
  region_owner = getpid();
  // A program that gives up on a wait, as at a timeout or at Ctrl-C, has not come out of it by itself.
  on_exit(
      [](int status, void* /*unused*/) {
        if (status != 0 && region_owner == getpid()) define_fact("exit", "failure");
      },
      nullptr);
}

void record_early_events() {
  const ThisThread thread;
  const uint32_t count = early_count.exchange(0);
  for (uint32_t index = count - std::min<uint32_t>(count, early_events.size()); thread && index < count;
       ++index) {
    const EarlyEvent& event = early_events[index % early_events.size()];
    const uint64_t time = event.time;
    if (time == 0) continue;
    const bool is_fork = event.variable[0] == '\0';
    thread->record_span(is_fork ? ring::SpanKind::Fork : ring::SpanKind::VariableChange, time, time,
                        event.thread, is_fork ? 0 : define_name(event.variable.data()));
  }
}

void note_exit_began() {
  if (uint64_t none = 0; region_owner == getpid())
    shared_region->header.exit_began_at.compare_exchange_strong(none, now());
}

}  // namespace coldtrace::agent

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
extern "C" {

using namespace coldtrace::agent;

int setenv(const char* name, const char* value, int overwrite) noexcept {
  return change_variable(text_of(name), false, [&](bool is_new) {
    return next<setenv>("setenv")(name, value, is_new ? 1 : overwrite);
  });
}

int unsetenv(const char* name) noexcept {
  return change_variable(text_of(name), true,
                         [&](bool /*is_new*/) { return next<unsetenv>("unsetenv")(name); });
}

int putenv(char* entry) noexcept {
  const std::string_view text = text_of(entry);
  const size_t length = std::min(text.find('='), text.size());
  return change_variable({text.data(), length}, length == text.size(),
                         [&](bool /*is_new*/) { return next<putenv>("putenv")(entry); });
}

int dlclose(void* library) noexcept { return plan::close_library(library, next<dlclose>("dlclose")); }

// A return from main does not come this way, but runs that thread's destructors first.
void exit(int status) noexcept {
  plan::stop_for_exit();
  next<exit>("exit")(status);
  __builtin_unreachable();
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
