// libcoldtrace.so runs inside someone else's production process, and must not cause the latency that it
// hunts. Its rules:
//
// 1. It links only libc and libgcc_s, and exports only what exports.map.in lists.
// 2. Until the program has initialised CUDA or OpenCL it starts no thread, opens no file and spawns
//    nothing. It never initialises them itself, and never changes a result, errno or an exit status.
//    Only a plan, which the user asks for by name, starts a thread and initialises CUDA early.
// 3. A traced call pays two clock reads and a write to its thread's ring: no lock, allocation, system
//    call or page fault. Only a first or slow call, or one after a long gap, pays for a stack.
// 4. It never waits for the collector, but for 2 s at exit. A full ring drops and counts.
// 5. Only events can be dropped. Definitions, allocations and calls in flight can be read again.
// 6. A failure of its own turns tracing off or down, with one line on the stderr that the process
//    started with. It writes to no other descriptor, and throws nothing.
// 7. It survives fork, exec, _exit, pthread_exit, closed descriptors, short threads and signals.
// 8. It records its own cost, which analysis attributes to the tracer.
//
// This file holds the ways in and out of the process; wrap/ holds the driver's, and opencl/ OpenCL's.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/driver.h"
#include "agent/process_guards.h"
#include "agent/session.h"
#include "agent/standard_error.h"
#include "agent/wrap/driver_hooks.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent {
namespace {

void (*next_exit)(int) = nullptr;

// Looked up now, because _exit is called where the loader must not be: after vfork, and in handlers.
__attribute__((constructor)) void on_load() {
  next_exit = reinterpret_cast<decltype(next_exit)>(real_dlsym(RTLD_NEXT, "_exit"));
}

// Runs after the program's own exit handlers and destructors, so their calls are in the trace.
__attribute__((destructor)) void on_unload() {
  end_session();
  // Loading it tells a missing driver from one that the program has closed again.
  if (driver_was_sought() && real_dlopen(kDriverLibrary, RTLD_LAZY) == nullptr) report_failed_init(kNoDevice);
}

[[noreturn]] void exit_at_once(int status) {
  end_session();
  if (next_exit != nullptr) next_exit(status);
  for (;;) raw_syscall(SYS_exit_group, status);
}

}  // namespace
}  // namespace coldtrace::agent

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the names are not ours.
#pragma GCC visibility push(default)
extern "C" {

// The driver calls this from cuInit when CUDA_INJECTION64_PATH names this library.
int InitializeInjection() {
  if (coldtrace::agent::inside_wrapped_init()) return 1;
  coldtrace::agent::doubt_stderr();
  coldtrace::agent::start_session({});
  return 1;
}

// `coldtrace attach --inject` calls this, on a thread of its own, once it has loaded the library.
void coldtrace_start_injected(coldtrace::control::Outcome* outcome) {
  *outcome = coldtrace::agent::start_injected_session();
}

// Python's multiprocessing workers, among others, leave this way.
void _exit(int status) { coldtrace::agent::exit_at_once(status); }
void _Exit(int status) noexcept { coldtrace::agent::exit_at_once(status); }

// GCC's AddressSanitizer otherwise refuses to start behind any preload.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }
}
#pragma GCC visibility pop
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
