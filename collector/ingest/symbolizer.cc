#include "collector/ingest/symbolizer.h"

#include <algorithm>

namespace coldtrace {

Symbolizer::Symbolizer() : worker_([this](const std::stop_token& stop) { work(stop); }) {}

void Symbolizer::add(ProcessId process, const std::string& root) {
  const std::lock_guard lock(mutex_);
  roots_[process] = root;
  has_newcomer_ = true;
}

void Symbolizer::forget(ProcessId process) {
  const std::lock_guard lock(mutex_);
  roots_.erase(process);
  found_.erase(process);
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
    const bool is_wanted = roots_.contains(job.process);
    const bool has_newcomer = std::exchange(has_newcomer_, false);
    lock.unlock();
    if (has_newcomer) finder.forget_replaced_binaries();
    Site site = is_wanted ? finder.find(job.stack) : Site();
    lock.lock();
    if (site != Site{} && roots_.contains(job.process)) found_[job.process].emplace(job.id, std::move(site));
    jobs_.pop_front();
  }
}

}  // namespace coldtrace
