#pragma once

#include "collector/analysis/graph_book.h"
#include "collector/analysis/misaligned.h"
#include "collector/analysis/misaligned_access.h"

namespace coldtrace {

// Brings one process's launches, graphs and run times together for the finding kind `misaligned`.
class Alignment {
 public:
  explicit Alignment(const Definitions& definitions) : definitions_(definitions), access_(definitions) {}

  // Every call, in order.
  void observe(const Call& call);
  // A kernel in a graph, ahead of that graph's launch.
  void add_node_time(const DeviceOp& kernel);
  void add_time(const Call& launch, const DeviceOp& op);
  // Without device times, give it every call: work that is waited for alone can still be timed.
  void time_on_host(const Call& call);
  void forget_before(Nanos time);

  std::vector<Finding> findings(Nanos steady_since) const;

 private:
  // What a thread has submitted since it last waited.
  struct Submitted {
    uint64_t count = 0;
    KernelTimes::Variant* first = nullptr;
    uint32_t scalars = 0;
    Nanos at = 0;
    bool waited_at_once = false;
  };

  std::optional<Work> work_of(const Call& launch);
  void add_time(const Call& launch, const std::optional<Work>& work, const DeviceOp& op);
  void add_node_times(const Call& launch, std::vector<DeviceOp> kernels);

  const Definitions& definitions_;
  GraphBook graphs_;
  LaunchPlaces places_;
  KernelTimes times_;
  Totals totals_;
  MisalignedAccess access_;
  std::unordered_map<uint32_t, std::vector<DeviceOp>> node_times_;  // by correlation
  size_t node_time_count_ = 0;
  std::unordered_map<ThreadId, Submitted> submitted_;
  std::set<ThreadId> capturing_;  // Their launches do not run.
};

}  // namespace coldtrace
