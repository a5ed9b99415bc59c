// The clock, and the kernel's text files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "collector/events/events.h"
#include "collector/host/descriptor.h"

namespace coldtrace {

// On the host's clock, also in a time namespace.
Nanos monotonic_now();
Nanos realtime_now();
Nanos own_processor_time();

// Empty if it cannot be read.
std::string read_text(const std::string& path);

// A small file that is read again and again.
class KernelFile {
 public:
  KernelFile() = default;
  explicit KernelFile(const std::string& path);

  // Empty if it cannot be read. Holds until the next read.
  std::string_view read();

 private:
  Descriptor file_;
  std::array<char, 1024> text_{};
};

std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t\n");
// The number that the text begins with, within [0, kLatestTime]; or else 0.
int64_t number_in(std::string_view text, int base = 10);
// The rest of the first line that begins with `label`.
std::string_view labelled(std::string_view text, std::string_view label);
// The entries of a folder whose names are numbers.
std::vector<int> numbered_entries(const std::string& folder);

// The children of those processes, theirs, and the processes themselves.
std::vector<int> with_descendants(std::vector<int> processes);

// What a task's `stat` file says.
struct TaskStat {
  std::string name;
  char state = '?';
  int64_t minor_faults = 0;
  int64_t major_faults = 0;
  int cpu = 0;                 // on which it last ran
  int64_t resident_pages = 0;  // of its process
  int64_t user_ticks = 0;
  int64_t system_ticks = 0;
};
std::optional<TaskStat> parse_stat(std::string_view text);

}  // namespace coldtrace
