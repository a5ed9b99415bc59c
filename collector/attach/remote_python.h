#pragma once

#include <unordered_map>

#include "collector/attach/remote_memory.h"
#include "collector/ingest/site_finder.h"
#include "common/python/objects.h"

namespace coldtrace {

// The Python stacks of another process, read while it runs.
class RemotePython {
 public:
  // Empty if the process holds no interpreter that is known, or its memory may not be read.
  static std::optional<RemotePython> find(const LiveProcess& process);

  // False once the process has ended, or called exec.
  bool is_there() const { return !memory_.read(runtime_, 1).empty(); }
  // The innermost frame first, as far out as the user's own, and without lines. Empty if no Python code runs.
  // There is no answer if it kept changing under the walk.
  std::optional<std::vector<StackFrame>> main_stack();
  // Every frame of every thread, with lines, by the thread's id as the process sees it.
  std::map<ThreadId, std::vector<StackFrame>> whole_stacks();

 private:
  RemotePython(RemoteMemory memory, cpython::Interpreter interpreter, uint64_t runtime, uint64_t main_thread)
      : memory_(std::move(memory)), interpreter_(interpreter), runtime_(runtime), main_thread_(main_thread) {}

  uint64_t find_main_state() const;
  std::vector<StackFrame> whole_stack(uint64_t state) const;
  // False if a frame returned meanwhile, and so cut the walk short.
  bool walk(std::vector<StackFrame>& stack);

  RemoteMemory memory_;
  cpython::Interpreter interpreter_;
  uint64_t runtime_;
  uint64_t main_thread_;  // its id, as the process sees it
  uint64_t main_state_ = 0;
  bool runs_users_script_ = false;  // Then every whole stack has a frame of the user's.
};

}  // namespace coldtrace
