#pragma once

#include <condition_variable>
#include <filesystem>
#include <thread>

#include "collector/serve/findings_store.h"
#include "collector/trace/flight_recorder.h"

namespace coldtrace {

// Makes the folder if it is missing. The windows' names tell who ran what, so other users cannot list it;
// they can still reach a socket in it. Throws std::runtime_error if it cannot be made or written.
void make_window_folder(const std::string& folder);

// Saves windows in a folder within a budget, oldest out first. It has a thread of its own, so that a
// slow or full disk holds up nothing else, and touches no file that it has not named.
class WindowStore {
 public:
  WindowStore(const std::string& folder, uint64_t budget, FindingsStore& findings_store);

  // `findings` are the ids of those that it is saved for. One that shows only a start-up never takes the room
  // of any other.
  void save(Window window, std::vector<uint64_t> findings, bool is_of_startup);

 private:
  struct Job {
    Window window;
    std::vector<uint64_t> findings;
    bool is_of_startup = false;
  };

  void work(const std::stop_token& stop);
  void write(const Job& job);
  bool make_room(uint64_t bytes, bool is_of_startup);
  void count_lost(const std::string& why);

  std::filesystem::path folder_;
  uint64_t budget_;
  FindingsStore& findings_store_;
  std::mutex mutex_;
  std::condition_variable_any job_added_;
  std::deque<Job> jobs_;
  size_t waiting_bytes_ = 0;
  std::jthread worker_;
};

}  // namespace coldtrace
