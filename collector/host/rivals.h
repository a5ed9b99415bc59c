// Who had a CPU while a traced thread waited for it.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "collector/host/perf_ring.h"

namespace coldtrace {

struct Task {
  int pid = 0;
  std::string name;
};

// Measures it, from the switch records of whole CPUs. That takes CAP_PERFMON, or perf_event_paranoid 0.
class CpuWatch {
 public:
  // Keeps the records of the few CPUs that were last named here.
  void follow(int cpu, Nanos now);
  void drain();
  // The task that ran longest, if the records cover that time. Its pid is 0 if the CPU was idle.
  std::optional<Task> rival(int cpu, Nanos start, Nanos end) const;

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

  std::map<int, Cpu> cpus_;
  std::unordered_map<int, std::string> new_names_;  // of tasks that may be gone by the time we ask
  bool refused_ = false;
};

// The times at which one of the collector's own threads had a CPU. It works right after waking, and then
// sleeps.
class OwnTurns {
 public:
  // Call on that thread, each time that it wakes.
  void begin(Nanos now);
  // True if it had that CPU for most of `time`, between those moments.
  bool explains(int cpu, Nanos start, Nanos end, Nanos time) const;

 private:
  struct Turn {
    int cpu;
    Nanos start;
    Nanos end;
  };

  std::deque<Turn> turns_;
  Nanos processor_time_ = 0;
};

// Infers it, from how much each task in /proc has run since the last count. Slow.
class TaskCensus {
 public:
  void count(int collector_task);
  // The task that was last on that CPU and has run most, if that is at least half of `time`.
  std::optional<Task> likely_rival(int cpu, int victim, Nanos time) const;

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
