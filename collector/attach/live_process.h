#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace coldtrace {

struct Mapping {
  uint64_t begin = 0;
  uint64_t end = 0;
  bool executable = false;
  uint64_t offset = 0;
  std::string path;

  bool holds(uint64_t address) const { return address >= begin && address < end; }
  bool is_library(std::string_view prefix) const;
};

// A process that someone has named by its pid, as /proc shows it.
class LiveProcess {
 public:
  // A thread's id stands for its process. Throws std::runtime_error if there is none.
  explicit LiveProcess(int pid);

  int pid() const { return pid_; }
  // "pid 4121"
  std::string label() const { return "pid " + std::to_string(pid_); }
  std::string path(const std::string& file) const { return "/proc/" + std::to_string(pid_) + "/" + file; }

  // The words of a line of its status file as it was at first, such as "Uid:".
  std::vector<std::string> status(std::string_view label) const;
  // One of them; 0 if there is none.
  int64_t status_number(std::string_view label, size_t index = 0) const;
  int64_t user() const { return status_number("Uid:", 1); }

  // As they are now. Empty if they cannot be read.
  std::vector<Mapping> mappings() const;
  bool has_library(std::string_view prefix) const;

 private:
  int pid_;
  std::string status_;
};

// Why the process may not be read or traced, and how to get that right.
std::string explain_ptrace_refusal(const LiveProcess& process);

}  // namespace coldtrace
