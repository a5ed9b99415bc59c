#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "collector/startup/start_sampler.h"

namespace coldtrace {

// Watches the processes of a command while they start, on a thread of its own. The agent does nothing before
// the first CUDA call, and so cannot tell what that time went into.
class StartWatch {
 public:
  explicit StartWatch(int command);
  ~StartWatch();

  // Give it each batch of a traced process, which is named by its pid in our namespace.
  void add_to(Batch& batch, int pid);

 private:
  struct Watched {
    explicit Watched(int pid) : sampler(std::in_place, pid) {}

    std::optional<StartSampler> sampler;  // until its start is over
    Nanos found_at = monotonic_now();
    Nanos due_at = 0;
    bool is_alive = true;
    bool is_traced = false;
    bool was_seen = false;
    int warm_batches = 0;  // in a row
  };

  void run();
  void find_processes();
  void sample_those_due();

  std::mutex mutex_;
  std::condition_variable wake_;
  bool is_ending_ = false;
  std::map<int, Watched> watched_;
  std::thread thread_;
};

}  // namespace coldtrace
