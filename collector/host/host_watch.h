#pragma once

#include "collector/host/quota.h"
#include "collector/host/slow_poller.h"
#include "collector/host/target.h"
#include "collector/host/thread_watch.h"

namespace coldtrace {

// All that the machine can tell of one traced process. None of it runs on the program's threads.
class HostWatch {
 public:
  // `pidfd` is negative on kernels that have none.
  HostWatch(int pidfd, uint32_t own_pid);

  HostWatch(const HostWatch&) = delete;
  HostWatch& operator=(const HostWatch&) = delete;
  ~HostWatch() { finish(); }

  // Call several times a second, and at once when a thread stalls.
  void look(const std::vector<ThreadGlance>& threads, Progress progress);

  // There are no more looks after it. True once what was under way is among the news.
  bool finish();
  std::set<int> cpus() const;
  bool is_out_of_ids() const { return buffer_->is_out_of_ids(); }
  HostEvents take_events();
  std::string root() const { return target_ ? target_->root() : ""; }

 private:
  struct Watch {
    Watch(ThreadId thread, int task, const std::string& folder, Nanos fault_cost)
        : watch(thread, task, folder, fault_cost) {}
    ThreadWatch watch;
    ThreadGlance glance;
    bool is_gone = false;
  };

  void note_activity(const std::vector<ThreadGlance>& threads, Nanos now);
  bool is_busy(ThreadId thread) const;
  void make_room(Nanos now);
  void choose_threads(const std::vector<ThreadGlance>& threads, const Target& target, Nanos now);
  void find_preemptor(Delay& delay, bool is_exact, int pid);

  std::optional<Target> target_;
  std::shared_ptr<HostBuffer> buffer_ = std::make_shared<HostBuffer>();
  Nanos fault_cost_ = measure_fault_cost();

  QuotaWatch quota_;
  std::shared_ptr<CpuWatch> cpus_ = CpuWatch::shared();
  std::map<ThreadId, Watch> watches_;
  // The share of recent looks that found each thread at work, while they are too many to watch.
  std::map<ThreadId, double> activity_;
  Nanos looked_at_ = 0;
  Nanos crowded_since_ = 0;
  std::shared_ptr<SlowPoller::Process> slow_part_;
  bool is_finishing_ = false;
};

// Why switch records cannot be had, and the fix, for the errno that perf_event_open gave.
std::string explain_perf_refusal(int error);

}  // namespace coldtrace
