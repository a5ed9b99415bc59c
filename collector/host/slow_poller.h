#pragma once

#include <condition_variable>
#include <list>
#include <thread>

#include "collector/host/cpu_load.h"
#include "collector/host/gpu_watch.h"
#include "collector/host/preemptors.h"

namespace coldtrace {

// A time in which a thread waited for a CPU.
struct Delay {
  ThreadId thread = 0;
  int task = 0;
  int cpu = 0;
  Nanos start = 0;
  Nanos end = 0;
  Nanos time = 0;
  bool needs_preemptor = true;
};

// The slow part of watching processes, since the rings cannot wait for it. One thread serves all of a
// collector's processes, and reads what concerns the whole machine once for them all.
class SlowPoller {
 public:
  struct Orders {
    Progress progress;
    std::map<ThreadId, int> cpus;
    std::vector<Snapshot> snapshots;
    std::vector<Delay> delays;
    bool is_last = false;  // The process is forgotten once these are done.
  };
  struct Process;

  static SlowPoller& shared();

  std::shared_ptr<Process> add(int pid, std::shared_ptr<HostBuffer> buffer);
  void order(Process& process, Orders orders);
  // True once its last orders are done.
  static bool has_finished(const Process& process);

 private:
  SlowPoller();

  void work(const std::stop_token& stop);
  void serve(Process& process, Orders orders, bool has_new_loads);
  bool read_loads();
  bool has_census(bool is_last_chance);
  void explain_delays(Process& process);

  CpuLoads loads_;
  Nanos loads_due_at_ = 0;
  size_t processes_served_ = 0;
  TaskCensus census_;
  Nanos census_due_at_ = 0;
  bool is_census_fresh_ = false;  // It was taken after the orders at hand had been given.

  std::mutex mutex_;
  std::condition_variable_any ordered_;
  std::list<std::shared_ptr<Process>> processes_;
  bool is_urgent_ = false;
  bool is_resting_ = false;  // No process is at work.
  std::jthread worker_;
};

host_sample::Preemptor describe_preemptor(const Task& preemptor, int victim_pid, bool measured,
                                          HostBuffer& buffer);

}  // namespace coldtrace
