#include "collector/cli/trace_files.h"

#include <sched.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <thread>

#include "collector/cli/folder_listing.h"
#include "collector/cli/terminal.h"
#include "collector/events/base_name.h"
#include "collector/import/import.h"
#include "collector/report/plain_text.h"
#include "collector/trace/trace_reader.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

class ProgressLine {
 public:
  ProgressLine(const std::string& path, bool is_shown)
      : name_(printable(base_name(path))), on_terminal_(is_shown && isatty(STDERR_FILENO) == 1) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() {
    if (shown_ >= 0) write_all(STDERR_FILENO, "\r\033[K");
  }

  void show(uint64_t done, uint64_t total) {
    constexpr uint64_t kLongRead = 8U << 20;
    const auto percent = static_cast<int>(done * 100 / std::max<uint64_t>(total, 1));
    if (total < kLongRead || percent == shown_ || !on_terminal_) return;
    shown_ = percent;
    write_all(STDERR_FILENO, "\rReading " + name_ + ": " + std::to_string(percent) + "%");
  }

 private:
  std::string name_;
  bool on_terminal_;
  int shown_ = -1;
};

std::string how_to_export(const std::string& path) {
  const std::string report = path.starts_with('-') ? "./" + path : path;
  const std::string database = shell_word(fs::path(report).replace_extension(".sqlite").string());
  return path + " can only be read by Nsight Systems; run nsys export --type sqlite --output " + database +
         " " + shell_word(report) + " and give coldtrace " + database;
}

bool has_extension(const fs::path& path, std::initializer_list<const char*> extensions) {
  return std::ranges::any_of(extensions,
                             [&](const char* one) { return strcasecmp(path.extension().c_str(), one) == 0; });
}

bool is_named_like_archive(const fs::path& path) {
  return has_extension(path, {".gz", ".zst", ".zstd", ".xz", ".bz2", ".lz4", ".zip", ".7z", ".rar", ".tar",
                              ".tgz", ".tzst", ".txz", ".tbz2"});
}

bool is_named_like_trace(fs::path path) {
  while (is_named_like_archive(path)) path = path.stem();
  return has_extension(path, {".ctrace", ".json", ".sqlite"});
}

bool is_own_trace(const std::string& path) {
  try {
    const trace::TraceReader reader(path);
    return true;
  } catch (const std::runtime_error&) {
    return false;
  }
}

struct FileOutcome {
  std::vector<std::string> flaws;
  std::exception_ptr failure;
};

std::vector<std::string> read_file(const std::string& path, bool shows_progress,
                                   const std::function<void(Batch)>& consume) {
  ProgressLine progress(path, shows_progress);
  if (foreign::may_be_trace(path)) {
    // An import holds all its records in memory.
    static std::mutex one_at_a_time;
    const std::lock_guard turn(one_at_a_time);
    return foreign::read(path, {consume, [&](uint64_t done, uint64_t total) { progress.show(done, total); }});
  }
  trace::TraceReader reader(path);
  while (std::optional<Batch> batch = reader.next()) {
    consume(std::move(*batch));
    progress.show(reader.position(), reader.size());
  }
  return reader.flaws();
}

class TraceFiles {
 public:
  using ReadOne = std::function<void(size_t, const ReadFile&)>;

  TraceFiles(const ReadOne& read_one, size_t threads) : read_one_(read_one), threads_(threads) {}

  ReadOutcome read(const std::vector<std::string>& paths) && {
    std::vector<std::optional<FolderListing>> listings;
    std::vector<std::string> files;
    for (const std::string& path : paths) {
      std::error_code ignored;
      listings.push_back(fs::is_directory(path, ignored) ? std::optional(list_folder(path)) : std::nullopt);
      if (const auto& listing = listings.back()) {
        files.insert(files.end(), listing->files.begin(), listing->files.end());
      } else {
        files.push_back(path);
      }
    }
    read_all(files);
    try {
      for (size_t index = 0; index < paths.size(); ++index) {
        const auto& listing = listings[index];
        listing ? take_folder(paths[index], *listing) : take_file(paths[index]);
      }
    } catch (const foreign::NeedsExport& report) {
      throw std::runtime_error(how_to_export(report.what()));
    }
    std::vector<std::string> lines;
    lines.reserve(flaws_.size());
    for (const auto& [file, flaw] : flaws_)
      lines.push_back((files_read_ > 1 && !file.empty() ? file + ": " : std::string()).append(flaw));
    return {lines, skipped_};
  }

 private:
  void read_all(const std::vector<std::string>& files) {
    outcomes_.resize(files.size());
    std::atomic<size_t> next{0};
    const auto work = [&](bool shows_progress) {
      for (size_t index = next++; index < files.size(); index = next++) {
        try {
          read_one_(index, [&](const auto& consume) {
            outcomes_[index].flaws = read_file(files[index], shows_progress, consume);
          });
        } catch (...) {
          outcomes_[index].failure = std::current_exception();
        }
      }
    };
    std::vector<std::jthread> helpers;
    while (helpers.size() + 1 < std::min(threads_, files.size())) helpers.emplace_back(work, false);
    work(true);
  }

  // These two take the outcomes in the order of the files.
  void take_file(const std::string& path) {
    FileOutcome& outcome = outcomes_[taken_++];
    if (outcome.failure) std::rethrow_exception(outcome.failure);
    ++files_read_;
    for (std::string& flaw : outcome.flaws) flaws_.emplace_back(path, std::move(flaw));
  }

  void take_folder(const std::string& path, const FolderListing& listing) {
    const size_t before = files_read_;
    std::vector<std::string> problems = listing.problems;
    std::string unpack_advice;
    for (const fs::path& file : listing.files) {
      try {
        take_file(file);
      } catch (const foreign::NeedsExport&) {
        if (!listing.files.contains(fs::path(file).replace_extension(".sqlite")))
          problems.push_back(how_to_export(file));
      } catch (const foreign::NotATrace&) {
        skipped_.push_back({file});
      } catch (const std::runtime_error& problem) {
        // Checkpoints and NumPy's files are zip archives too, and hold no traces.
        const bool is_archive =
            dynamic_cast<const foreign::NeedsUnpacking*>(&problem) != nullptr && is_named_like_archive(file);
        if (is_archive) unpack_advice = problem.what();
        if (is_named_like_trace(file)) {
          problems.emplace_back(problem.what());
        } else {
          skipped_.push_back({file, is_archive});
        }
      }
    }
    for (const fs::path& link : listing.upward_links) skipped_.push_back({link});
    for (const std::string& problem : problems) flaws_.emplace_back("", problem);
    if (files_read_ > before) return;
    if (!problems.empty()) throw std::runtime_error(problems[0]);
    if (!unpack_advice.empty()) throw std::runtime_error(unpack_advice);
    throw std::runtime_error(
        path + " holds no .ctrace file, nor a trace of another profiler; name a trace, or a folder of them");
  }

  const ReadOne& read_one_;
  size_t threads_;
  std::vector<FileOutcome> outcomes_;
  size_t taken_ = 0;
  size_t files_read_ = 0;
  std::vector<std::pair<std::string, std::string>> flaws_;
  std::vector<SkippedFile> skipped_;
};

size_t usable_cores() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

}  // namespace

ReadOutcome read_traces(const std::vector<std::string>& paths, const std::function<void(Batch)>& consume) {
  // A process is read from the first file that has it, so that a copy does not count twice.
  std::map<ProcessId, size_t> homes;
  const TraceFiles::ReadOne read_one = [&](size_t file, const ReadFile& read) {
    read([&](Batch batch) {
      if (homes.try_emplace(batch.process, file).first->second == file) consume(std::move(batch));
    });
  };
  return TraceFiles(read_one, 1).read(paths);
}

ReadOutcome read_traces_in_parallel(const std::vector<std::string>& paths,
                                    const std::function<void(size_t file, const ReadFile& read)>& read_one) {
  return TraceFiles(read_one, usable_cores()).read(paths);
}

bool looks_like_trace(const std::string& path) {
  return is_named_like_trace(path) || foreign::may_be_trace(path) || is_own_trace(path);
}

}  // namespace coldtrace
