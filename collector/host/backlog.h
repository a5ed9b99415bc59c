#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace coldtrace {

// Jobs that run in order on a thread of their own. One thread at a time may call the methods.
class Backlog {
 public:
  // `limit` is the weight of unfinished jobs at which there is no more room.
  explicit Backlog(size_t limit) : limit_(limit) {}

  // Never waits, so the caller keeps to the limit through `wait_for_room`.
  void add(size_t weight, std::function<void()> job);
  bool wait_for_room(std::chrono::nanoseconds timeout);
  // Waits for every job. If one has thrown, the rest were skipped, and this throws the same.
  void finish();

 private:
  struct Job {
    size_t weight;
    std::function<void()> run;
  };

  void work(const std::stop_token& stop);

  const size_t limit_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Job> jobs_;  // The first stays while it runs.
  size_t weight_ = 0;
  std::exception_ptr failure_;
  std::jthread worker_;
};

}  // namespace coldtrace
