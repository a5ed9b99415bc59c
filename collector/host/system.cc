#include "collector/host/system.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <charconv>
#include <ctime>

#include "common/time_namespace.h"

namespace coldtrace {
namespace {

Nanos read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

}  // namespace

Nanos monotonic_now() {
  static const Nanos offset = read_clock_offset();
  return read_clock(CLOCK_MONOTONIC) - offset;
}

Nanos realtime_now() { return read_clock(CLOCK_REALTIME); }
Nanos own_processor_time() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

std::string read_text(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text;
  std::array<char, 16384> piece;
  for (ssize_t size = 0; file && (size = ::read(file.get(), piece.data(), piece.size())) > 0;)
    text.append(piece.data(), size);
  return text;
}

KernelFile::KernelFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {}

std::string_view KernelFile::read() {
  const ssize_t size = file_ ? pread(file_.get(), text_.data(), text_.size(), 0) : 0;
  return {text_.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> words;
  for (size_t end = 0, start = 0; (start = text.find_first_not_of(separators, end)) != text.npos;) {
    end = std::min(text.find_first_of(separators, start), text.size());
    words.push_back(text.substr(start, end - start));
  }
  return words;
}

int64_t number_in(std::string_view text, int base) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (base == 16 && text.starts_with("0x")) text.remove_prefix(2);
  int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number, base);
  return std::clamp<int64_t>(number, 0, kLatestTime);
}

std::string_view labelled(std::string_view text, std::string_view label) {
  for (const std::string_view line : split(text, "\n")) {
    if (line.starts_with(label)) return line.substr(label.size());
  }
  return {};
}

std::vector<int> numbered_entries(const std::string& folder) {
  std::vector<int> numbers;
  DIR* entries = opendir(folder.c_str());
  if (entries == nullptr) return numbers;
  while (const dirent* entry = readdir(entries)) {
    if (const int64_t number = number_in(entry->d_name)) numbers.push_back(static_cast<int>(number));
  }
  closedir(entries);
  return numbers;
}

std::vector<int> with_descendants(std::vector<int> processes) {
  constexpr size_t kMaxProcesses = 4096;
  for (size_t next = 0; next < std::min(processes.size(), kMaxProcesses); ++next) {
    const std::string tasks = "/proc/" + std::to_string(processes[next]) + "/task/";
    for (const int task : numbered_entries(tasks)) {
      const std::string children = read_text(tasks + std::to_string(task) + "/children");
      for (const std::string_view child : split(children))
        processes.push_back(static_cast<int>(number_in(child)));
    }
  }
  return processes;
}

std::optional<TaskStat> parse_stat(std::string_view text) {
  // The name may hold anything, brackets too.
  const size_t open = text.find('(');
  const size_t close = text.rfind(')');
  if (open == text.npos || close == text.npos || close < open) return std::nullopt;
  const std::vector<std::string_view> fields = split(text.substr(close + 1), " ");
  enum Field {
    kState = 0,
    kMinorFaults = 7,
    kMajorFaults = 9,
    kUser = 11,
    kSystem = 12,
    kResident = 21,
    kCpu = 36
  };
  if (fields.size() <= kCpu) return std::nullopt;
  return TaskStat{std::string(text.substr(open + 1, close - open - 1)),
                  fields[kState][0],
                  number_in(fields[kMinorFaults]),
                  number_in(fields[kMajorFaults]),
                  static_cast<int>(number_in(fields[kCpu])),
                  number_in(fields[kResident]),
                  number_in(fields[kUser]),
                  number_in(fields[kSystem])};
}

}  // namespace coldtrace
