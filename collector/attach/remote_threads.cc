#include "collector/attach/remote_threads.h"

#include <cstring>
#include <filesystem>

#include "collector/attach/tracee.h"
#include "collector/host/system.h"
#include "collector/host/target.h"

namespace coldtrace {
namespace {

constexpr size_t kStackCopyBytes = 128U << 10;
constexpr Nanos kHaltTimeout = 200 * kMillisecond;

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

void RemoteThreads::read_native_stack(RemoteThread& thread, bool stops_blocked) {
  const auto copy_stack = [this](Snapshot& snapshot, uint64_t from) {
    const std::string bytes = memory_.read(from, kStackCopyBytes);
    snapshot.stack.resize(bytes.size() / sizeof(uint64_t));
    std::memcpy(snapshot.stack.data(), bytes.data(), snapshot.stack.size() * sizeof(uint64_t));
  };
  const SystemCall call = thread.call.value_or(SystemCall());
  const std::tuple key(thread.task, call.stack_pointer, call.instruction);
  thread.stack_pointer = call.stack_pointer;
  std::vector<NativeFrame> frames;
  Snapshot snapshot;
  if (known_.contains(key)) {
    frames = known_[key];
  } else if ((thread.state == 'R' || (thread.state == 'S' && (stops_blocked || !thread.call))) &&
             Tracee::seize(thread.task) == 0) {
    if (Tracee tracee(thread.task); tracee.halt(monotonic_now() + kHaltTimeout)) {
      const user_regs_struct registers = tracee.registers();
      snapshot = snapshot_of(registers);
      thread.stack_pointer = registers.rsp;
      copy_stack(snapshot, registers.rsp);
    }
    frames = unwinder_.unwind(snapshot);
    if (thread.call && thread.stack_pointer == call.stack_pointer) known_[key] = frames;
  } else if (thread.call) {
    snapshot.registers[Snapshot::kStackPointer] = call.stack_pointer;
    snapshot.registers[Snapshot::kInstruction] = call.instruction;
    copy_stack(snapshot, call.stack_pointer);
    frames = unwinder_.unwind(snapshot);
  }
  for (const NativeFrame& frame : frames)
    thread.stack.push_back({.file = frame.binary, .return_address = frame.return_address, .root = root_});
}

std::vector<RemoteThread> RemoteThreads::read(bool stops_blocked) {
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
                        (stat->user_ticks + stat->system_ticks) * (kSecond / sysconf(_SC_CLK_TCK))};
    read_wait(thread);
    read_native_stack(thread, stops_blocked);
    if (const auto own = python.find(thread.own_id); own != python.end())
      thread.stack.insert(thread.stack.end(), own->second.begin(), own->second.end());
    threads.push_back(std::move(thread));
  }
  return threads;
}

}  // namespace coldtrace
