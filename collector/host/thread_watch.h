#pragma once

#include "collector/host/stall_probe.h"

namespace coldtrace {

// What the agent's memory says of a thread that uses the GPU.
struct ThreadGlance {
  ThreadId thread = 0;
  Nanos last_call_at = 0;
  bool in_call = false;
};

struct ThreadNews {
  std::vector<HostSample> host_samples;
  std::vector<Snapshot> snapshots;
};

// How long this machine takes to give a process a fresh page, and to take it back.
Nanos measure_fault_cost();

// One thread's switches, waits for a CPU and page faults, as the kernel records them anyway.
class ThreadWatch {
 public:
  ThreadWatch(ThreadId thread, int task, const std::string& folder, Nanos fault_cost);

  void look(const ThreadGlance& glance, ThreadNews& news);
  // Says how far the samples are complete. Once for each batch is enough.
  void vouch(std::vector<HostSample>& host_samples);

  int task() const { return task_; }
  int cpu() const { return cpu_; }
  // The errno with which perf events were refused, or 0.
  int refusal() const { return refusal_; }
  bool has_counters() const { return has_counters_; }

 private:
  struct Counters {
    Nanos ran = 0;
    Nanos delay = 0;
    int64_t slices = 0;
    int64_t minor_faults = 0;
    int64_t major_faults = 0;
    int64_t resident_pages = 0;
  };

  void take_switch(const PerfRecord& record, std::vector<HostSample>& host_samples);

  // False if the thread has gone.
  bool read_counters(Nanos now, std::vector<HostSample>& host_samples);
  bool look_huge(int64_t faults, int64_t pages_gained);

  ThreadId thread_;
  int task_;
  Nanos fault_cost_;
  PerfRing ring_;
  int refusal_;
  KernelFile schedstat_;
  KernelFile stat_;
  StallProbe probe_;
  bool has_counters_ = false;

  Counters counters_;
  int64_t huge_faults_ = 0;
  bool faults_were_huge_ = false;
  std::optional<HostSample> absence_;  // that has begun
  int cpu_ = 0;
  Nanos looked_at_ = 0;
  Nanos vouched_until_ = 0;
  Nanos ended_at_ = kLatestTime;
  bool with_switches_ = false;  // since then
};

}  // namespace coldtrace
