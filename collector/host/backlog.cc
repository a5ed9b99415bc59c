#include "collector/host/backlog.h"

namespace coldtrace {

void Backlog::add(size_t weight, std::function<void()> job) {
  // Not sooner, so that the thread inherits the signal mask that the caller has set up by now.
  if (!worker_.joinable()) worker_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  const std::lock_guard lock(mutex_);
  jobs_.push_back({weight, std::move(job)});
  weight_ += weight;
  changed_.notify_all();
}

bool Backlog::wait_for_room(std::chrono::nanoseconds timeout) {
  std::unique_lock lock(mutex_);
  return changed_.wait_for(lock, timeout, [this] { return weight_ < limit_; });
}

void Backlog::finish() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return jobs_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
}

void Backlog::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return !jobs_.empty(); }) && !stop.stop_requested()) {
    std::function<void()> run = std::move(jobs_.front().run);
    lock.unlock();
    try {
      if (!failure_) run();
    } catch (...) {
      failure_ = std::current_exception();
    }
    run = nullptr;
    lock.lock();
    weight_ -= jobs_.front().weight;
    jobs_.pop_front();
    changed_.notify_all();
  }
}

}  // namespace coldtrace
