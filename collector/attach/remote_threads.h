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
  int64_t sleeps = 0;  // so far
  WaitKind kind;
  std::optional<SystemCall> call;
  uint64_t stack_pointer = 0;  // 0 if it is not known
  std::vector<StackFrame> stack;
};

// Reads the threads of a process that has no agent, or one that cannot be asked. A thread that spins shows no
// registers, so on x86-64 it is stopped for a moment with ptrace. No other is, since a stop cuts a blocking
// write short.
class RemoteThreads {
 public:
  // It leaves errno set if the process may not be read.
  explicit RemoteThreads(const LiveProcess& process);
  explicit operator bool() const { return static_cast<bool>(memory_); }

  std::vector<RemoteThread> read();
  // True if a thread spun, and the kernel never gave its registers.
  bool missed_spinning_thread() const { return has_tried_spinning_ && !has_read_spinning_; }
  const RemoteMemory& memory() const { return memory_; }

 private:
  void read_wait(RemoteThread& thread) const;
  int64_t sleeps_of(int task) const;
  void read_native_stack(RemoteThread& thread);

  LiveProcess process_;
  RemoteMemory memory_;
  std::optional<RemotePython> python_;
  Unwinder unwinder_;
  std::string root_;
  bool has_tried_spinning_ = false;
  bool has_read_spinning_ = false;
};

}  // namespace coldtrace
