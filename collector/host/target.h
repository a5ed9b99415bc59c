#pragma once

#include <optional>
#include <string>

#include "collector/events/events.h"

namespace coldtrace {

// See Target::root.
std::string root_of(int pid);

// A traced process as /proc shows it, which may be under other numbers than it has for itself.
class Target {
 public:
  // `pidfd` is negative on kernels that have none. Empty if the process cannot be seen from here.
  static std::optional<Target> find(int pidfd, uint32_t own_pid);

  int pid() const { return pid_; }
  std::string path(const std::string& file) const { return "/proc/" + std::to_string(pid_) + "/" + file; }
  // What to put before the process's own paths; empty if they hold here.
  std::string root() const { return root_of(pid_); }
  // 0 if the thread has gone.
  int task_of(ThreadId thread) const;

 private:
  Target(int pid, bool renumbered) : pid_(pid), renumbered_(renumbered) {}

  int pid_;
  bool renumbered_;
};

}  // namespace coldtrace
