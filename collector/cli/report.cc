#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "collector/analysis/analysis.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/json_report.h"
#include "collector/report/plain_text.h"
#include "collector/report/text_report.h"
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

class Progress {
 public:
  explicit Progress(const std::string& path) : name_(printable(base_name(path))) {}
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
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

Report analyse(const std::vector<std::string>& files) {
  Analysis analysis;
  std::vector<std::string> flaws;
  // A process is read from the first file that has it, so that a copy does not count twice.
  std::map<ProcessId, const std::string*> homes;
  for (const std::string& file : files) {
    trace::TraceReader reader(file);
    Progress progress(file);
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

}  // namespace

int run_report(const ReportOptions& options) {
  const Report report = analyse(trace_files(options.paths));
  const std::string text =
      options.json ? json_report(report)
                   : text_report(report, {options.all, wants_colour(STDOUT_FILENO), options.paths});
  if (!write_all(STDOUT_FILENO, text)) {
    throw std::runtime_error(std::string("cannot write the report (") + std::strerror(errno) +
                             "); send it elsewhere");
  }
  return 0;
}

}  // namespace coldtrace
