#include "collector/serve/window_store.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>

#include <cstring>

#include "collector/host/random_id.h"
#include "collector/host/system.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

namespace fs = std::filesystem;

constexpr size_t kMaxWaitingBytes = 256U << 20;
constexpr size_t kMaxWaiting = 1024;
constexpr std::string_view kPrefix = "window.";
constexpr std::string_view kStartupSuffix = ".startup.ctrace";
constexpr size_t kMaxStartupWindows = 64;
constexpr const char* kUnfinished = "window.unfinished";

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

// Such names sort by age.
std::string name_for(const ProcessInfo& info, bool is_of_startup) {
  std::string time = format_utc(realtime_now());
  std::erase_if(time, [](char letter) { return letter == '-' || letter == ':'; });
  return std::string(kPrefix) + time + "." + file_word(program_name(info)) + "." + std::to_string(info.pid) +
         std::string(is_of_startup ? kStartupSuffix : ".ctrace");
}

bool is_window(std::string_view name) {
  constexpr std::string_view kShape = "window.00000000T000000.000000Z.";
  const auto fits = [](char letter, char shape) {
    return shape == '0' ? letter >= '0' && letter <= '9' : letter == shape;
  };
  return name.ends_with(".ctrace") && std::ranges::equal(name.substr(0, kShape.size()), kShape, fits);
}

void create_unlisted_folder(const fs::path& folder, std::error_code& error) {
  if (fs::is_directory(folder, error)) return;
  fs::create_directories(folder, error);
  if (!error) fs::permissions(folder, fs::perms::others_read, fs::perm_options::remove, error);
}

}  // namespace

void make_window_folder(const std::string& folder) {
  std::error_code error;
  create_unlisted_folder(folder, error);
  if (error || access(folder.c_str(), R_OK | W_OK | X_OK) != 0) {
    throw std::runtime_error("cannot keep traces in " + folder + " (" +
                             (error ? error.message() : std::strerror(errno)) +
                             "); give --dir a folder that this user may write to");
  }
}

WindowStore::WindowStore(const std::string& folder, uint64_t budget, FindingsStore& findings_store)
    : folder_(fs::absolute(folder)), budget_(budget), findings_store_(findings_store) {
  make_room(0, false);
  worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

void WindowStore::save(Window window, std::vector<uint64_t> findings, bool is_of_startup) {
  std::unique_lock lock(mutex_);
  if (jobs_.size() >= kMaxWaiting || waiting_bytes_ + window.bytes() > kMaxWaitingBytes) {
    lock.unlock();
    return count_lost("the disk does not keep up; give --dir a faster one");
  }
  waiting_bytes_ += window.bytes();
  jobs_.push_back({std::move(window), std::move(findings), is_of_startup});
  job_added_.notify_one();
}

void WindowStore::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  // After a request to stop, this still takes the jobs that are waiting.
  while (job_added_.wait(lock, stop, [this] { return !jobs_.empty(); })) {
    const Job job = std::move(jobs_.front());
    jobs_.pop_front();
    waiting_bytes_ -= job.window.bytes();
    lock.unlock();
    try {
      write(job);
    } catch (const std::system_error& error) {
      unlink((folder_ / kUnfinished).c_str());
      count_lost(error.code().message() + "; free some space in " + folder_.string() +
                 ", or lower --disk-budget");
    }
    lock.lock();
  }
}

void WindowStore::write(const Job& job) {
  // In memory first, so that the budget holds at every moment.
  const Descriptor memory(memfd_create("window", MFD_CLOEXEC));
  trace::TraceWriter writer(memory.get(), UINT64_MAX);
  job.window.write_to(writer, random_id());
  writer.finish();
  const off_t size = lseek(memory.get(), 0, SEEK_CUR);
  if (static_cast<uint64_t>(size) > budget_)
    return count_lost("it is larger than the whole --disk-budget; raise that");
  if (!make_room(size, job.is_of_startup)) return;

  const fs::path unfinished = folder_ / kUnfinished;
  const Descriptor file(open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0640));
  if (!file) throw_errno();
  for (off_t done = 0; done < size;) {
    if (sendfile(file.get(), memory.get(), &done, size - done) <= 0) throw_errno();
  }
  const fs::path path =
      folder_ / name_for(job.window.standing.info.value_or(ProcessInfo{}), job.is_of_startup);
  fs::rename(unfinished, path);

  findings_store_.note_saved(job.findings, path);
  findings_store_.update([size](Metrics& metrics) {
    ++metrics.windows_saved;
    metrics.stored_bytes += size;
  });
  std::string ids;
  for (const uint64_t id : job.findings) ids += (ids.empty() ? "" : ", ") + std::to_string(id);
  findings_store_.log("saved the window " + (ids.empty() ? "of a waiting rank" : "around finding " + ids) +
                      "; see coldtrace report " + shell_word(path.string()));
}

// It looks afresh each time, since people move and remove traces.
bool WindowStore::make_room(uint64_t bytes, bool is_of_startup) {
  std::map<fs::path, uint64_t> startups;  // oldest first, as are the next
  std::map<fs::path, uint64_t> others;
  uint64_t total = 0;
  std::error_code error;
  create_unlisted_folder(folder_, error);
  fs::remove(folder_ / kUnfinished, error);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, error)) {
    const uint64_t size = is_window(entry.path().filename().string()) ? entry.file_size(error) : 0;
    if (size != 0 && !error)
      total += (entry.path().string().ends_with(kStartupSuffix) ? startups : others)[entry.path()] = size;
  }
  const auto remove_oldest = [&](std::map<fs::path, uint64_t>& windows) {
    const auto oldest = windows.extract(windows.begin());
    if (!fs::remove(oldest.key(), error)) return;
    total -= oldest.mapped();
    findings_store_.note_removed(oldest.key());
  };
  while (!startups.empty() &&
         (total + bytes > budget_ || (is_of_startup && startups.size() >= kMaxStartupWindows)))
    remove_oldest(startups);
  while (!others.empty() && !is_of_startup && total + bytes > budget_) remove_oldest(others);
  findings_store_.update([total](Metrics& metrics) { metrics.stored_bytes = total; });
  return !is_of_startup || total + bytes <= budget_;
}

void WindowStore::count_lost(const std::string& why) {
  findings_store_.update([](Metrics& metrics) { ++metrics.windows_lost; });
  findings_store_.log("a window was not saved: " + why);
}

}  // namespace coldtrace
