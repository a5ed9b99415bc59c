#pragma once

#include <map>
#include <unordered_map>

#include "collector/analysis/key.h"
#include "collector/events/events.h"

namespace coldtrace {

// An even sample of a kernel's run times.
class Timings {
 public:
  void add(Nanos time);
  uint64_t count() const { return count_; }
  double total() const { return total_; }
  Nanos quantile(double fraction) const;

 private:
  std::vector<float> sample_;
  uint64_t count_ = 0;
  double total_ = 0;
};

// Kernels' run times, by shape, by their pointers' alignment, and by their other arguments.
class KernelTimes {
 public:
  static constexpr size_t kMostDigests = 8;

  void observe(const Call& launch, const DeviceOp& kernel);
  // Without device times, give it every call: a kernel that is waited for alone can still be timed.
  void observe_on_host(const Call& call);

  // Launches whose pointers are aligned alike.
  struct Variant {
    Call example;  // the first, with the stack of whichever had one
    Nanos last_at = 0;
    uint64_t launches = 0;  // timed or not
    Timings all;
    std::map<uint32_t, Timings> by_scalars;  // for the first few digests seen
  };
  // Launches of one kernel and shape on one device.
  struct Shape {
    uint32_t device = 0;
    std::map<Key, Variant> variants;
    StackId stack = 0;
  };

  const std::unordered_map<Key, Shape>& shapes() const { return shapes_; }
  bool without_device_times() const { return without_device_times_; }
  // Of the device time or, without device times, of all launches.
  double share_of(uint64_t launches, double time) const;

 private:
  // What a thread has submitted since it last waited.
  struct Submitted {
    uint64_t count = 0;
    Call first;
    bool waited_at_once = false;
  };

  Variant* find_or_add(const Call& launch, uint32_t device);
  void add_time(Variant& variant, const Call& launch, Nanos time);

  std::unordered_map<Key, Shape> shapes_;
  std::unordered_map<ThreadId, Submitted> submitted_;
  uint64_t launches_ = 0;
  bool without_device_times_ = false;
  size_t cells_ = 0;
  double device_time_ = 0;
};

}  // namespace coldtrace
