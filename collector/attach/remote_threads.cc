#include "collector/attach/remote_threads.h"

#include <filesystem>
#include <thread>

#include "collector/attach/native_stacks.h"
#include "collector/host/system.h"
#include "collector/host/target.h"

namespace coldtrace {
namespace {

// A thread that has not slept for this long is in no call that blocks.
constexpr Nanos kShortestSpin = 20 * kMillisecond;

ring::WaitTarget target_of_file(const std::string& link) {
  std::error_code ignored;
  const std::string name = std::filesystem::read_symlink(link, ignored);
  if (name.starts_with("socket:")) return ring::WaitTarget::Socket;
  return name.starts_with("pipe:") ? ring::WaitTarget::Pipe : ring::WaitTarget::Unknown;
}

}  // namespace

RemoteThreads::RemoteThreads(const LiveProcess& process)
    : process_(process), memory_(process), unwinder_(process.pid()) {
  if (!memory_) return;
  python_ = RemotePython::find(process);
  root_ = root_of(process.pid());
  unwinder_.read_binaries();
}

void RemoteThreads::read_wait(RemoteThread& thread) const {
  if (thread.state != 'S' && thread.state != 'D') return;
  const std::string folder = process_.path("task/" + std::to_string(thread.task));
  thread.call = parse_system_call(read_text(folder + "/syscall"));
  if (thread.call) thread.kind = wait_in_call(*thread.call);
  if (thread.state == 'D' || thread.kind.wait <= ring::Wait::Unknown) {
    thread.kind = wait_in_kernel_function(read_text(folder + "/wchan"), thread.state);
  } else if (thread.call && thread.kind.target == ring::WaitTarget::Unknown && !thread.call->is_poll() &&
             !thread.call->is_select()) {
    thread.kind.target = target_of_file(process_.path("fd/" + std::to_string(thread.call->arguments[0])));
  }
}

int64_t RemoteThreads::sleeps_of(int task) const {
  const std::string status = read_text(process_.path("task/" + std::to_string(task) + "/status"));
  const std::vector<std::string_view> words = split(labelled(status, "voluntary_ctxt_switches:"));
  return words.empty() ? 0 : number_in(words[0]);
}

void RemoteThreads::read_native_stack(RemoteThread& thread) {
  const bool spins = !thread.call && thread.state == 'R' && sleeps_of(thread.task) == thread.sleeps;
  const NativeStack stack = thread.call ? stack_of_blocked(*thread.call, memory_, unwinder_)
                            : spins     ? stack_of_running(thread.task, memory_, unwinder_)
                                        : NativeStack();
  has_tried_spinning_ |= spins;
  has_read_spinning_ |= spins && stack.stack_pointer != 0;
  thread.stack_pointer = stack.stack_pointer;
  for (const NativeFrame& frame : stack.frames)
    thread.stack.push_back({.file = frame.binary, .return_address = frame.return_address, .root = root_});
}

std::vector<RemoteThread> RemoteThreads::read() {
  const std::map<ThreadId, std::vector<StackFrame>> python =
      python_ ? python_->whole_stacks() : std::map<ThreadId, std::vector<StackFrame>>();
  std::vector<RemoteThread> threads;
  for (const int task : numbered_entries(process_.path("task"))) {
    const std::string folder = process_.path("task/" + std::to_string(task));
    const std::optional<TaskStat> stat = parse_stat(read_text(folder + "/stat"));
    if (!stat || stat->state == 'Z' || stat->name.starts_with("coldtrace")) continue;
    const std::string status = read_text(folder + "/status");
    const std::vector<std::string_view> ids = split(labelled(status, "NSpid:"));
    RemoteThread thread{task, static_cast<ThreadId>(ids.empty() ? task : number_in(ids.back())), stat->state,
                        (stat->user_ticks + stat->system_ticks) * (kSecond / sysconf(_SC_CLK_TCK)),
                        sleeps_of(task)};
    read_wait(thread);
    threads.push_back(std::move(thread));
  }
  const auto add_stacks = [&](bool of_running) {
    for (RemoteThread& thread : threads) {
      if ((thread.state == 'R') != of_running) continue;
      read_native_stack(thread);
      if (const auto own = python.find(thread.own_id); own != python.end())
        thread.stack.insert(thread.stack.end(), own->second.begin(), own->second.end());
    }
  };
  add_stacks(false);
  std::this_thread::sleep_for(std::chrono::nanoseconds(kShortestSpin));
  add_stacks(true);
  return threads;
}

}  // namespace coldtrace
