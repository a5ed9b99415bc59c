#pragma once

#include "collector/attach/remote_python.h"
#include "collector/host/unwinder.h"
#include "common/wait_kind.h"

namespace coldtrace {

// One thread of another process, at one moment.
struct RemoteThread {
  int task = 0;
  ThreadId own_id = 0;  // as its process sees it
  char state = '?';
  Nanos cpu_time = 0;
  WaitKind kind;
  std::optional<SystemCall> call;
  uint64_t stack_pointer = 0;  // 0 if it is not known
  std::vector<StackFrame> stack;
};

// Reads the threads of a process that has no agent, or one that cannot be asked. A thread that runs shows no
// registers, so it is stopped for a moment with ptrace.
class RemoteThreads {
 public:
  // It leaves errno set if the process may not be read.
  explicit RemoteThreads(const LiveProcess& process);
  explicit operator bool() const { return static_cast<bool>(memory_); }

  // With `stops_blocked`, each blocked thread is stopped once too, since its stack may need its other
  // registers.
  std::vector<RemoteThread> read(bool stops_blocked);
  const RemoteMemory& memory() const { return memory_; }

 private:
  void read_wait(RemoteThread& thread) const;
  void read_native_stack(RemoteThread& thread, bool stops_blocked);

  LiveProcess process_;
  RemoteMemory memory_;
  std::optional<RemotePython> python_;
  Unwinder unwinder_;
  std::string root_;
  // Of blocked threads that have been stopped, by task, stack pointer and instruction.
  std::map<std::tuple<int, uint64_t, uint64_t>, std::vector<NativeFrame>> known_;
};

}  // namespace coldtrace
