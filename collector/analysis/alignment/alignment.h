#pragma once

#include "collector/analysis/alignment/graph_registry.h"
#include "collector/analysis/alignment/graph_runs.h"
#include "collector/analysis/alignment/misaligned.h"
#include "collector/analysis/alignment/misaligned_access.h"
#include "collector/analysis/timeline/captures.h"
#include "collector/analysis/timeline/sampled_times.h"

namespace coldtrace {

// Brings one process's launches, graphs and run times together for the finding kind `misaligned`.
class Alignment {
 public:
  explicit Alignment(const Definitions& definitions) : definitions_(definitions), access_(definitions) {}
  Alignment(const Alignment&) = delete;
  Alignment& operator=(const Alignment&) = delete;

  // Every call, in order.
  void observe(const Call& call);
  // Every device record, as it comes.
  void observe(const DeviceOp& op);
  // A kernel's launch, with its record.
  void add_time(const Call& launch, const DeviceOp& op);
  // Without device times, give it every call.
  void time_on_host(const Call& call, const SampledTimes::Launch& sampled);
  // Of its kernels' names; 0 if they are not known.
  Key name_of_graph(uint32_t graph);
  void forget_before(Nanos time);
  // Forgets all times, if there is little room left for new shapes.
  void make_room();

  std::vector<Finding> findings(Nanos steady_since, const IntervalSet& tuning) const;
  uint64_t launches_left_out() const { return times_.misaligned_left_out(); }

 private:
  std::optional<Work> work_of(const Call& launch);
  void add_time(const Call& launch, const Work& work, const DeviceOp& op);

  const Definitions& definitions_;
  GraphRegistry graphs_;
  LaunchPlaces places_;
  KernelTimes times_;
  Totals totals_;
  MisalignedAccess access_;
  GraphRuns graph_runs_{
      [this](const Call& launch, const Work& work, const DeviceOp& op) { add_time(launch, work, op); }};
  HostTimes host_times_{times_};
  Captures captures_;
};

}  // namespace coldtrace
