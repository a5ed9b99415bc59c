#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "collector/ingest/site_finder.h"

namespace coldtrace {

// Finds sites on a thread of its own: reading debug information can take seconds, and the rings
// cannot wait that long.
class Symbolizer {
 public:
  Symbolizer();

  // `root` is what to put before the paths of the process's binaries.
  void add(ProcessId process, const std::string& root);
  void forget(ProcessId process);
  void submit(ProcessId process, StackId id, std::vector<StackFrame> stack);
  bool is_working_for(ProcessId process);
  // Moves the sites found so far into `definitions`.
  void collect(ProcessId process, Definitions& definitions);

 private:
  struct Job {
    ProcessId process;
    StackId id;
    std::vector<StackFrame> stack;
  };

  void work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any job_added_;
  std::deque<Job> jobs_;  // The one being worked on stays at the front.
  std::map<ProcessId, std::map<StackId, Site>> found_;
  std::map<ProcessId, std::string> roots_;
  bool has_newcomer_ = false;
  std::jthread worker_;
};

}  // namespace coldtrace
