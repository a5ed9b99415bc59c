#pragma once

#include <unordered_map>

#include "collector/analysis/findings.h"
#include "collector/analysis/key.h"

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

// The finding kind `misaligned`: compares launches of one kernel and shape by their pointers' alignment.
class Misalignment {
 public:
  void observe(const Call& launch, const DeviceOp& kernel);
  std::vector<Finding> findings(Nanos steady_since, const Definitions& definitions) const;

  // Launches whose pointers are aligned alike.
  struct Variant {
    Call example;  // the first, with the stack of whichever had one
    Nanos last_at = 0;
    Timings all;
    std::map<uint32_t, Timings> by_scalars;  // for the first few digests seen
  };
  // Launches of one kernel and shape on one device.
  struct Shape {
    uint32_t device = 0;
    std::map<Key, Variant> variants;
    StackId stack = 0;
  };

 private:
  std::unordered_map<Key, Shape> shapes_;
  size_t cells_ = 0;
  double device_time_ = 0;
};

}  // namespace coldtrace
