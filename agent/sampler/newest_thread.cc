#include "agent/sampler/newest_thread.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "agent/python/threads.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/sampler/tasks.h"
#include "agent/task_start.h"

namespace coldtrace::agent::sampler {
namespace {

// Until this many of the program's GPU threads have ended, it is taken to keep its threads.
constexpr uint64_t kMinEndedThreads = 3;
// A thread's start is put halfway between two looks, but no further back than this.
constexpr uint64_t kMaxBackdating = 2 * kMillisecond;
constexpr uint64_t kFirstSampleAge = 3 * kMillisecond;

bool has_made_call(uint32_t thread) {
  return std::ranges::any_of(std::span(shared_region->writers).first(writers_used()),
                             [thread](const ring::Writer& writer) {
                               return writer.thread == thread && writer.in_flight_since != 0;
                             });
}

uintptr_t python_state_of(uint32_t thread) {
  for (size_t index = 0; index < writers_used(); ++index) {
    const ring::Writer& writer = shared_region->writers[index];
    const uintptr_t state = recorder_at(index).python_state();
    if (writer.state == ring::WriterState::Active && state != 0)
      return writer.thread == thread ? state : python::find_thread_state(thread, state);
  }
  return 0;
}

}  // namespace

// The folder has a link and an entry for each thread, oldest first, besides those of the two dots. Listing it
// costs several times as much as counting its links, so that is done only when a thread seems to have begun.
uint32_t NewestThread::read_newest() {
  if (folder_ < 0) folder_ = open("/proc/self/task", O_RDONLY | O_DIRECTORY);
  struct stat folder {};
  if (fstat(folder_, &folder) != 0) return 0;
  const uint64_t threads_ever = folder.st_nlink + threads_ended();
  if (threads_ever == threads_ever_) return thread_;
  dirent64 entry{};
  if (lseek(folder_, static_cast<off_t>(folder.st_nlink) - 1, SEEK_SET) < 0 ||
      getdents64(folder_, &entry, sizeof entry) <= 0)
    return 0;
  threads_ever_ = threads_ever;
  return strtoul(entry.d_name, nullptr, 10);
}

bool NewestThread::observe(uint64_t time) {
  if (!can_use_proc() || threads_ended() < kMinEndedThreads) return false;
  const uint64_t since_last_look = time - std::exchange(looked_at_, time);
  if (const uint32_t newest = read_newest(); newest != 0 && newest != thread_) {
    thread_ = newest;
    started_at_ = time - std::min(since_last_look / 2, kMaxBackdating);
    due_at_ = started_at_ + kFirstSampleAge;
    sampler_ = {};
    absent_at_ = time - since_last_look;
  }
  if (started_at_ != 0 && has_made_call(thread_)) started_at_ = 0;
  if (started_at_ == 0 || time < due_at_) return false;
  // An old thread is the newest again once those after it have ended.
  if (read_task_start(task_file(thread_, "stat").c_str()) + clock_tick() < absent_at_) {
    started_at_ = 0;
    return false;
  }
  due_at_ = time + (time - started_at_);
  return true;
}

std::optional<ring::SampleRecord> NewestThread::take_sample() {
  std::optional<ring::SampleRecord> sample =
      sampler_.take(thread_, python_state_of(thread_), ring::SampleTrigger::Gap, started_at_);
  if (!sample || has_made_call(thread_)) return std::nullopt;
  sample->thread_start = started_at_;
  return sample;
}

}  // namespace coldtrace::agent::sampler
