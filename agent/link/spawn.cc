// A child made by clone() with no exit signal is hidden from wait(), but exec undoes that. So a hidden
// go-between starts the collector and exits, which leaves the collector to init. If the program is
// itself init or a subreaper, the go-between stays on as the collector's parent.
//
// Both children share the program's memory, as fork would cost a large process milliseconds and then
// page faults. They therefore make system calls alone, and take no lock.
#include "agent/link/spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "agent/clock.h"
#include "agent/process_guards.h"
#include "agent/standard_error.h"
#include "agent/wrap/loader.h"
#include "common/scheduling.h"

namespace coldtrace::agent {
namespace {

constexpr int kUndecided = -1;

struct Plan {
  std::array<char, PATH_MAX + 64> path;
  std::array<const char*, 32> environment;
  int socket;
  bool stay_as_parent;
  int exec_error;
  std::atomic<int> outcome;  // kUndecided, 0 or an errno
};
constinit Plan plan{};

struct alignas(16) Stack {
  std::array<char, 32768> bytes;
  char* top() { return bytes.data() + bytes.size(); }
};
Stack go_between_stack;
Stack collector_stack;

// The library's own path, taken at load: by the first GPU call the working directory may have changed.
std::array<char, PATH_MAX> library_path;

__attribute__((constructor)) void remember_library_path() {
  const KeepErrno keep;
  Dl_info library{};
  if (dladdr(&plan, &library) == 0 || library.dli_fname == nullptr) return;
  std::array<char, PATH_MAX / 2> folder{};
  if (library.dli_fname[0] != '/' && getcwd(folder.data(), folder.size()) == nullptr) return;
  snprintf(library_path.data(), library_path.size(), "%s/%s", folder.data(), library.dli_fname);
}

void plan_path() {
  if (library_path[0] == '\0') remember_library_path();  // CUDA began in an earlier constructor.
  std::array<char, PATH_MAX> resolved{};
  if (realpath(library_path.data(), resolved.data()) == nullptr) resolved = library_path;
  if (char* slash = std::strrchr(resolved.data(), '/')) *slash = '\0';
  snprintf(plan.path.data(), plan.path.size(), "%s/" COLDTRACE_LIB_TO_BIN "/coldtrace", resolved.data());
}

// Just what the collector reads. Above all it must not inherit the preload.
void plan_environment() {
  constexpr std::array<std::string_view, 5> kPassed = {"COLDTRACE_", "TZ=", "TMPDIR=", "NO_COLOR=", "TERM="};
  size_t count = 0;
  // It finds NVML there, but must not get its C library from there.
  static std::array<char, PATH_MAX> library_path;
  if (const char* path = getenv("LD_LIBRARY_PATH")) {
    snprintf(library_path.data(), library_path.size(), "COLDTRACE_LIBRARY_PATH=%s", path);
    plan.environment[count++] = library_path.data();
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (count + 1 < plan.environment.size() &&
        std::ranges::any_of(kPassed, [&](auto prefix) { return variable.starts_with(prefix); })) {
      plan.environment[count++] = *entry;
    }
  }
}

int become_collector(void* /*unused*/) {
  raw_syscall(SYS_setsid);  // Ctrl-C is for the program; we outlive it to write the report.
  reset_scheduling();
  raw_syscall(SYS_dup3, plan.socket, STDIN_FILENO);
  raw_syscall(SYS_fcntl, STDIN_FILENO, F_SETFD, 0);
  raw_syscall(SYS_close, STDOUT_FILENO);
  close_from(has_original_stderr() ? STDERR_FILENO + 1 : STDERR_FILENO);
  const std::array<const char*, 3> arguments = {"coldtrace", "collect", nullptr};
  plan.exec_error =
      static_cast<int>(-raw_syscall(SYS_execve, as_argument(plan.path.data()), as_argument(arguments.data()),
                                    as_argument(plan.environment.data())));
  return 127;
}

int go_between(void* /*unused*/) {
  const int child = clone(become_collector, collector_stack.top(), CLONE_VM | CLONE_VFORK | SIGCHLD, nullptr);
  plan.outcome = child < 0 ? EAGAIN : plan.exec_error;
  if (child > 0 && (plan.stay_as_parent || plan.exec_error != 0)) {
    close_from(0);
    raw_syscall(SYS_wait4, child);
  }
  return 0;
}

int run_plan() {
  plan.outcome = kUndecided;
  const int child = clone(go_between, go_between_stack.top(), CLONE_VM, nullptr);
  if (child < 0) return errno;
  const uint64_t deadline = now() + 5 * kSecond;
  while (plan.outcome == kUndecided) {
    if (now() > deadline) return ETIMEDOUT;
    nap(100 * kMicrosecond);
  }
  if (!plan.stay_as_parent) waitpid(child, nullptr, __WCLONE);
  return plan.outcome;
}

}  // namespace

bool spawn_collector(int socket) {
  // Valgrind ends a program that makes a child in this way.
  if (find_loaded("/vgpreload_")[0] != '\0') {
    warn(
        "not tracing: under Valgrind, no collector can be started from inside; use coldtrace record -- "
        "valgrind");
    return false;
  }
  int subreaper = 0;
  prctl(PR_GET_CHILD_SUBREAPER, &subreaper);
  plan.stay_as_parent = getpid() == 1 || subreaper != 0;
  plan.socket = socket;
  plan_path();
  plan_environment();
  const int error = run_plan();
  if (error != 0) {
    warn("not tracing: cannot run %s (%s); keep the library and the command in their installed layout",
         plan.path.data(), strerror(error));
  }
  return error == 0;
}

}  // namespace coldtrace::agent
