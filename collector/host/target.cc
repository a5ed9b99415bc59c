#include "collector/host/target.h"

#include <filesystem>

#include "collector/host/system.h"

namespace coldtrace {

std::string root_of(int pid) {
  const std::string folder = "/proc/" + std::to_string(pid);
  const auto differs = [&folder](const std::string& entry) {
    std::error_code error;
    return !std::filesystem::equivalent(folder + entry, "/proc/self" + entry, error) && !error;
  };
  return differs("/ns/mnt") || differs("/root") ? folder + "/root" : "";
}

std::optional<Target> Target::find(int pidfd, uint32_t own_pid) {
  // A /proc of another pid namespace would lead system calls to the wrong tasks.
  if (number_in(read_text("/proc/self/stat")) != getpid()) return std::nullopt;
  const std::string about = pidfd >= 0 ? read_text("/proc/self/fdinfo/" + std::to_string(pidfd)) : "";
  const std::string_view told = labelled(about, "Pid:");
  const Target target(static_cast<int>(told.empty() ? own_pid : number_in(told)),
                      !told.empty() && number_in(told) != own_pid);
  const bool found = told.empty()
                         ? read_text(target.path("maps")).find("/memfd:coldtrace") != std::string::npos
                         : target.pid() != 0;
  return found ? std::optional(target) : std::nullopt;
}

int Target::task_of(ThreadId thread) const {
  if (!renumbered_)
    return access(path("task/" + std::to_string(thread)).c_str(), F_OK) == 0 ? static_cast<int>(thread) : 0;
  for (const int task : numbered_entries(path("task"))) {
    const std::string status = read_text(path("task/" + std::to_string(task) + "/status"));
    const std::vector<std::string_view> numbers = split(labelled(status, "NSpid:"));
    if (!numbers.empty() && number_in(numbers.back()) == thread) return task;
  }
  return 0;
}

}  // namespace coldtrace
