#include "agent/sampler/thread_state.h"

#include <sched.h>

#include <climits>

#include "agent/process_guards.h"
#include "agent/recorder/definitions.h"
#include "agent/sampler/children.h"
#include "agent/sampler/descriptors.h"
#include "agent/sampler/tasks.h"

namespace coldtrace::agent::sampler {
namespace {

using ring::Wait;

constexpr const char* kSourceName = "blocked-threads";

bool has_proc = false;

bool leave_descriptor_table() {
  if (raw_syscall(SYS_close_range, 0, INT_MAX, kCloseRangeUnshare) == 0) return true;
  if (unshare(CLONE_FILES) != 0) return false;
  close_from(0);
  return true;
}

// 0 if the thread has gone.
char state_letter(uint32_t thread) {
  std::array<char, 128> buffer{};
  const std::string_view text = task_file(thread, "stat").read(buffer);
  const size_t name_end = text.rfind(')');
  return name_end != std::string_view::npos && name_end + 2 < text.size() ? text[name_end + 2] : '\0';
}

// For the waits that a system call does not tell apart: a read may be of a pipe, or of the disk.
void refine(uint32_t thread, ThreadState& state) {
  const char letter = state_letter(thread);
  if (letter != 'S' && letter != 'D') {
    state = {};
  } else if (letter == 'S' && state.call && state.kind.wait != Wait::Unknown) {
    const DescriptorTarget found = target_of_descriptors(thread, *state.call);
    state.kind.target = found.target;
    state.target_name = found.name;
  } else {
    std::array<char, 64> buffer{};
    state.kind = wait_in_kernel_function(task_file(thread, "wchan").read(buffer), letter);
  }
}

}  // namespace

void prepare_to_read_states() {
  std::array<char, 64> buffer{};
  has_proc = leave_descriptor_table() && ProcPath("%s", "/proc/thread-self").read_link(buffer) ==
                                             ProcPath("%d/task/%d", getpid(), gettid()).c_str();
  if (has_proc) return define_fact("thread-dumps", "on");
  define_unavailable(kSourceName, reason("no-proc"));
}

bool can_use_proc() { return has_proc; }

ThreadState read_state(uint32_t thread) {
  // This takes a fraction of the time of a file in /proc, but misses a thread that waits for a CPU.
  if (const uint64_t before = thread_cpu_time(thread); thread_cpu_time(thread) != before) return {};
  if (!has_proc) return {.kind = {Wait::Unknown}};

  std::array<char, 192> buffer{};
  const std::string_view text = task_file(thread, "syscall").read(buffer);
  ThreadState state{.call = parse_system_call(text)};
  if (!text.empty() && !state.call) return state;
  if (text.empty() && task_file(gettid(), "syscall").read(buffer).empty()) {
    define_unavailable(kSourceName, reason("not-dumpable"));
  }
  if (state.call) state.kind = wait_in_call(*state.call);
  if (state.kind.target == ring::WaitTarget::Unknown) refine(thread, state);
  if (state.kind.target == ring::WaitTarget::Child) {
    const bool names_it = state.call && state.call->number == SYS_wait4;
    state.target_name =
        define_name_of_child(thread, names_it ? static_cast<int>(state.call->arguments[0]) : 0);
  }
  return state;
}

}  // namespace coldtrace::agent::sampler
