#include "collector/cli/analyse.h"

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "collector/analysis/analysis.h"
#include "collector/cli/terminal.h"
#include "collector/report/plain_text.h"
#include "collector/trace/trace_reader.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> trace_files(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    std::set<std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(path, error)) {
      if (entry.path().extension() == ".ctrace") found.insert(entry.path());
    }
    if (error)
      throw std::runtime_error(path + " cannot be listed (" + error.message() +
                               "); name its traces one by one");
    if (found.empty())
      throw std::runtime_error(path + " holds no .ctrace file; name a trace, or a folder of them");
    files.insert(files.end(), found.begin(), found.end());
  }
  return files;
}

class ProgressLine {
 public:
  explicit ProgressLine(const std::string& path) : name_(printable(base_name(path))) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_ >= 0) write_all(STDERR_FILENO, "\r\033[K");
  }

  void show(uint64_t done, uint64_t total) {
    constexpr uint64_t kLongRead = 8U << 20;
    const auto percent = static_cast<int>(done * 100 / total);
    if (total < kLongRead || percent == shown_ || !on_terminal_) return;
    shown_ = percent;
    write_all(STDERR_FILENO, "\rReading " + name_ + ": " + std::to_string(percent) + "%");
  }

 private:
  std::string name_;
  bool on_terminal_ = isatty(STDERR_FILENO) == 1;
  int shown_ = -1;
};

std::optional<Nanos> parse_time(std::string_view text) {
  const std::map<std::string_view, Nanos> units = {
      {"ns", 1},      {"us", kMicrosecond}, {"µs", kMicrosecond},  {"ms", kMillisecond},
      {"s", kSecond}, {"m", 60 * kSecond},  {"min", 60 * kSecond}, {"h", 3600 * kSecond}};
  double number = 0;
  const auto [rest, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, std::chars_format::fixed);
  const auto unit = units.find(text.substr(rest - text.data()));
  if (error != std::errc() || unit == units.end()) return std::nullopt;
  number *= static_cast<double>(unit->second);
  return number >= 0 && number < static_cast<double>(kLatestTime) ? std::optional(static_cast<Nanos>(number))
                                                                  : std::nullopt;
}

}  // namespace

std::optional<Nanos> time_option(const std::string& name, const std::string& text) {
  const std::optional<Nanos> time = parse_time(text);
  if (!time && !text.empty())
    throw std::runtime_error(name + " " + text + " is not a time; give one with its unit, such as 5ms");
  return time;
}

Report analyse(const std::vector<std::string>& paths, const std::string& warmup_until,
               std::optional<Nanos> deadline) {
  const std::vector<std::string> files = trace_files(paths);
  const std::optional<Nanos> time = parse_time(warmup_until);
  Analysis analysis({time, time ? "" : warmup_until}, deadline);
  std::vector<std::string> flaws;
  // A process is read from the first file that has it, so that a copy does not count twice.
  std::map<ProcessId, const std::string*> homes;
  for (const std::string& file : files) {
    trace::TraceReader reader(file);
    ProgressLine progress(file);
    while (std::optional<Batch> batch = reader.next()) {
      if (homes.try_emplace(batch->process, &file).first->second == &file)
        analysis.consume(std::move(*batch));
      progress.show(reader.position(), reader.size());
    }
    for (const std::string& flaw : reader.flaws())
      flaws.push_back((files.size() > 1 ? file + ": " : std::string()).append(flaw));
  }
  Report report = analysis.finish();
  report.file_flaws = std::move(flaws);
  return report;
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    throw std::runtime_error(std::string("cannot write the report (") + std::strerror(errno) +
                             "); send it elsewhere");
}

}  // namespace coldtrace
