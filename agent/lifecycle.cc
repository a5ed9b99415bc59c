#include "agent/lifecycle.h"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "agent/clock.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/task_start.h"
#include "agent/wrap/loader.h"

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
constinit uint64_t loaded_at = 0;
std::atomic<pid_t> region_owner{0};

void note_early_event(std::string_view variable) {
  if (region_owner != 0) return;
  EarlyEvent& event = early_events[early_count++ % early_events.size()];
  event.time = 0;
  event.thread = static_cast<uint32_t>(gettid());
  event.variable = {};
  std::copy_n(variable.begin(), std::min(variable.size(), event.variable.size() - 1), event.variable.begin());
  event.time = now();
}

// It may get the value that it had. Looking would race with other threads, which the C library's lock keeps
// apart.
void note_variable(const char* given) {
  const char* volatile name = given;  // The headers declare that it is never null.
  if (name != nullptr && std::strncmp(name, "CUDA_", 5) == 0)
    note_early_event({name, std::strcspn(name, "=")});
}

void start_over_in_child() {
  loaded_at = now();
  early_count = 0;
}

uint64_t time_of_load() { return loaded_at; }

// The C library's definition of one of our exports.
template <auto& Function>
decltype(&Function) next(const char* name) {
  static std::atomic<void*> found{nullptr};
  if (found == nullptr) found = real_dlsym(RTLD_NEXT, name);
  return reinterpret_cast<decltype(&Function)>(found.load());
}

__attribute__((constructor)) void watch_process() {
  // Now, since a look-up takes the loader's lock and clears the program's dlerror.
  next<setenv>("setenv");
  next<unsetenv>("unsetenv");
  next<putenv>("putenv");
  pthread_atfork(
      nullptr, [] { note_early_event({}); }, start_over_in_child);
  // `exit` runs its thread's destructors before any handler.
  if (gettid() == getpid())
    __cxa_thread_atexit_impl([](void*) { note_exit_began(); }, nullptr, &__dso_handle);
}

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
  if (was_preloaded) define_fact("early-events", "watched");
  region_owner = getpid();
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

int setenv(const char* name, const char* value, int overwrite) noexcept {
  coldtrace::agent::note_variable(name);
  return coldtrace::agent::next<setenv>("setenv")(name, value, overwrite);
}

int unsetenv(const char* name) noexcept {
  coldtrace::agent::note_variable(name);
  return coldtrace::agent::next<unsetenv>("unsetenv")(name);
}

int putenv(char* entry) noexcept {
  coldtrace::agent::note_variable(entry);
  return coldtrace::agent::next<putenv>("putenv")(entry);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
