#include "collector/ingest/symbolizer.h"

#include <algorithm>

namespace coldtrace {

Symbolizer::Symbolizer() : worker_([this](const std::stop_token& stop) { work(stop); }) {}

void Symbolizer::set_root(ProcessId process, const std::string& root) {
  const std::lock_guard lock(mutex_);
  roots_.erase(process);
  if (!root.empty()) roots_[process] = root;
}

void Symbolizer::submit(ProcessId process, StackId id, std::vector<StackFrame> stack) {
  const std::lock_guard lock(mutex_);
  if (const auto root = roots_.find(process); root != roots_.end()) {
    for (StackFrame& frame : stack) frame.root = root->second;
  }
  jobs_.push_back({process, id, std::move(stack)});
  job_added_.notify_one();
}

bool Symbolizer::is_working_for(ProcessId process) {
  const std::lock_guard lock(mutex_);
  return std::ranges::find(jobs_, process, &Job::process) != jobs_.end();
}

void Symbolizer::collect(ProcessId process, Definitions& definitions) {
  const std::lock_guard lock(mutex_);
  if (auto sites = found_.extract(process)) definitions.sites.merge(sites.mapped());
}

void Symbolizer::work(const std::stop_token& stop) {
  SiteFinder finder;
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    if (!job_added_.wait_for(lock, stop, std::chrono::seconds(60), [this] { return !jobs_.empty(); })) {
      lock.unlock();
      finder.close_binaries();
      lock.lock();
      continue;
    }
    const Job& job = jobs_.front();
    lock.unlock();
    Site site = finder.find(job.stack);
    lock.lock();
    if (site != Site{}) found_[job.process].emplace(job.id, std::move(site));
    jobs_.pop_front();
  }
}

}  // namespace coldtrace
