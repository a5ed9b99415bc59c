#pragma once

#include "collector/analysis/alignment/time_comparison.h"

namespace coldtrace {

// Without device times, work is timed from its first launch to the end of the wait for it.
class HostTimes {
 public:
  explicit HostTimes(KernelTimes& times) : times_(times) {}

  // `work` is what the call runs, if that is known. `sampled` is its time on the device, if it was timed.
  void observe(const Call& call, const std::optional<Work>& work, std::optional<Nanos> sampled);

  void forget_all() {
    submitted_.clear();
    sequences_.clear();
  }

  // For launches that are waited for along with others: against the same sequence with better aligned ones.
  // `is_fallback` allows another kernel in their place.
  std::optional<TimeComparison> compare_sequences(const KernelTimes::Variant& variant,
                                                  bool is_fallback) const;

 private:
  struct Launch {
    KernelTimes::Variant* variant;
    Key shape;
    double threads;
    std::optional<uint32_t> scalars;  // empty if they vary
  };
  // What a thread has submitted since it last waited.
  struct Submitted {
    std::vector<Launch> launches;
    Key key = 0;
    uint64_t count = 0;  // with copies
    Nanos first_at = 0;
    Nanos last_at = 0;
    bool waited_at_once = false;
    bool can_be_timed = true;
  };
  struct Sequence {
    std::vector<Launch> launches;
    Timings times;
  };

  void add_time(Submitted submitted, Nanos end);
  static bool differs_by(const KernelTimes::Variant& variant, bool is_fallback, const Sequence& sequence,
                         const Sequence& aligned);

  KernelTimes& times_;
  std::unordered_map<ThreadId, Submitted> submitted_;
  std::map<Key, Sequence> sequences_;
};

}  // namespace coldtrace
