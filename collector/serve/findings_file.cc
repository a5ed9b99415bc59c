#include "collector/serve/findings_file.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstring>

#include "collector/host/system.h"
#include "collector/report/stored_findings.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxLines = 4000;
constexpr int kSavesForRecurrences = 60;
// A service that was killed may have logged ids that it had not yet saved.
constexpr uint64_t kIdsSkippedAfterKill = 1000;

bool write_whole(int file, std::string_view text) {
  for (ssize_t written = 0; !text.empty(); text.remove_prefix(written)) {
    written = write(file, text.data(), text.size());
    if (written <= 0) return false;
  }
  return true;
}

}  // namespace

FindingsFile::FindingsFile(const std::string& folder, FindingsStore& store)
    : path_(std::filesystem::path(folder) / "findings.jsonl"),
      store_(store),
      folder_lock_(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (flock(folder_lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw std::runtime_error("another coldtrace serve keeps its findings in " + folder +
                             "; give this one its own --dir");
  }
  load();
  worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void FindingsFile::load() {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path_, error);
  if (error == std::errc::no_such_file_or_directory) return;
  const std::string text = read_text(path_);
  if (text.size() != size)
    throw std::runtime_error("cannot read " + path_.string() + " (" + std::strerror(errno) +
                             "); let this user read it, or move it away");
  StoredFindings stored = read_stored_findings(text);
  if (stored.is_of_later_release)
    throw std::runtime_error(path_.string() + " is from a later coldtrace; use that, or move the file away");
  for (LiveFinding& finding : stored.findings) {
    if (access(finding.trace.c_str(), F_OK) != 0) finding.trace.clear();
  }
  if (stored.is_damaged) {
    const std::string kept = path_.string() + ".damaged";
    std::filesystem::rename(path_, kept);
    store_.log(path_.string() + " is damaged, so some findings may be missing; it is kept as " + kept);
    // No earlier id can have been so high, so no old link opens another finding.
    if (stored.last_id == 0) stored.last_id = realtime_now() / kSecond;
  }
  const bool was_killed = stored.last_id != 0 && !stored.was_closed;
  is_stale_ = stored.last_id != 0;
  store_.restore(std::move(stored.findings), stored.last_id + (was_killed ? kIdsSkippedAfterKill : 0));
}

void FindingsFile::work(const std::stop_token& stop) {
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  for (int saves = 0; !stop.stop_requested(); ++saves) {
    const bool with_recurrences = saves % kSavesForRecurrences == 0;
    if (with_recurrences || !has_complained_) save(with_recurrences, false);
    never.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
  }
  save(true, true);
}

void FindingsFile::save(bool with_recurrences, bool is_last) {
  FindingsStore::Changes changes = store_.take_changes(with_recurrences);
  if (changes.last_id == 0 ||
      (changes.findings.empty() && changes.withdrawn.empty() && !is_stale_ && !is_last))
    return;
  const bool is_whole = !file_ || is_stale_ || lines_ > kMaxLines;
  if (is_whole) changes = {store_.oldest_first(), {}, changes.last_id};
  const std::string text =
      stored_findings_text(changes.findings, changes.withdrawn, changes.last_id, is_last);
  lines_ = (is_whole ? 0 : lines_) + std::ranges::count(text, '\n');
  is_stale_ = !(is_whole ? replace(text) : append(text));
  if (is_stale_ && !has_complained_) {
    store_.log("the findings would not survive a restart: " + path_.string() + " cannot be written (" +
               std::strerror(errno) + "); free some space there");
  }
  has_complained_ = is_stale_;
}

bool FindingsFile::append(const std::string& text) { return write_whole(file_.get(), text); }

bool FindingsFile::replace(const std::string& text) {
  const std::string unfinished = path_.string() + ".unfinished";
  unlink(unfinished.c_str());
  file_ = Descriptor(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640));
  if (file_ && write_whole(file_.get(), text) && fdatasync(file_.get()) == 0 &&
      rename(unfinished.c_str(), path_.c_str()) == 0)
    return true;
  const int error = errno;
  unlink(unfinished.c_str());
  errno = error;
  return false;
}

}  // namespace coldtrace
