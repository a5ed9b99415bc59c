#pragma once

#include "collector/attach/driver_traces.h"
#include "collector/ingest/definition_reader.h"

namespace coldtrace {

// A source of batches that hold only thread dumps, taken from outside. It needs neither the agent nor CUPTI.
class OutsideDumps {
 public:
  // `region` is the agent's memory, if the process has one that records. That tells exactly which threads
  // work.
  OutsideDumps(const LiveProcess& process, const ring::Region* region);
  // False if the process may not be read.
  explicit operator bool() const { return static_cast<bool>(threads_); }

  // The first only reads counters, and has no dump.
  Batch look();
  bool missed_spinning_thread() const { return threads_.missed_spinning_thread(); }

 private:
  ProcessInfo describe_process(Nanos now) const;
  uint8_t read_activity(Nanos length, int64_t& children);
  host_sample::DumpedThread describe(const RemoteThread& thread, const std::vector<RemoteThread>& all,
                                     Nanos length, Batch& batch);
  void add_agents_view(const RemoteThread& thread, host_sample::DumpedThread& dumped, Batch& batch);
  NameId define(const std::string& name, Batch& batch);

  LiveProcess process_;
  const ring::Region* region_;
  RemoteThreads threads_;
  DriverTraces traces_;
  SiteFinder sites_;
  ProcessId id_;
  uint32_t last_definition_ = 0;
  size_t looks_ = 0;
  Nanos looked_at_ = 0;
  std::map<int, Nanos> cpu_times_;       // of its threads and its descendants
  std::map<int, uint64_t> bytes_moved_;  // by it and its descendants
  std::map<ThreadId, uint64_t> worked_at_;
  std::map<int, int64_t> first_sleeps_;
  std::map<int, RemoteThread> last_seen_;
  bool was_active_ = false;
};

}  // namespace coldtrace
