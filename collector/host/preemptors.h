// Who had a CPU while a traced thread waited for it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "collector/host/own_turn.h"
#include "collector/host/perf_ring.h"

namespace coldtrace {

struct Task {
  int pid = 0;
  std::string name;
};

// Measures it, from the switch records of whole CPUs. That takes CAP_PERFMON, or perf_event_paranoid 0.
class CpuWatch {
 public:
  // All of a collector's threads use this one, for as long as any holds it.
  static std::shared_ptr<CpuWatch> shared();

  // Keeps the records of the CPUs that were last named here.
  void follow(int cpu, Nanos now);
  void drain();
  // The task that ran longest, if the records cover that time. Its pid is 0 if the CPU was idle.
  std::optional<Task> preemptor(int cpu, Nanos start, Nanos end) const;

 private:
  struct Turn {
    Nanos start;
    int pid;
    int task;
  };
  struct Cpu {
    explicit Cpu(int number);
    PerfRing ring;
    std::deque<Turn> turns;
    Nanos followed_at = 0;
  };

  mutable std::mutex mutex_;
  std::map<int, Cpu> cpus_;
  std::unordered_map<int, std::string> new_names_;  // of tasks that may be gone by the time we ask
  bool refused_ = false;
};

// Infers it, from how much each task in /proc has run since the last count. Slow.
class TaskCensus {
 public:
  void count();
  // The task that was last on that CPU and has run most, if that is at least half of `time`.
  std::optional<Task> likely_preemptor(int cpu, int victim, Nanos time) const;

 private:
  struct Runner {
    Task process;
    int task;
    int cpu;
    Nanos ran;
  };

  std::unordered_map<int, Nanos> run_times_;
  std::vector<Runner> runners_;
};

}  // namespace coldtrace
