#pragma once

#include "collector/analysis/model/operation.h"
#include "collector/analysis/stats/usual_times.h"
#include "collector/analysis/timeline/call_context.h"
#include "collector/analysis/timeline/process_record.h"

namespace coldtrace {

// Finds the work that started late or ran long, and why.
class DeviceCauses {
 public:
  explicit DeviceCauses(const ProcessRecord& process) : process_(process) {}

  // `ready_at` is when the lane's earlier work ended. Fills in the times of `work`.
  void attribute(const CallContext& context, const DeviceOp& op, Nanos ready_at, SubmittedWork& work,
                 std::vector<Segment>& segments);
  bool is_collective(const Call& call) { return traits_of_kernel(call).is_collective; }
  bool is_fp32_product(const Call& call) { return traits_of_kernel(call).is_fp32_product; }

 private:
  struct LatestWork {
    DeviceOp op;
    ThreadId thread = 0;
    Place place;
  };

  struct KernelTraits {
    bool is_collective = false;
    bool is_fp32_product = false;
  };

  KernelTraits traits_of_kernel(const Call& call);
  Segment explain_delay(const Call& call, const DeviceOp& op, Interval delay) const;
  std::optional<Cause> known_reason_to_run_long(const Call& call);

  const ProcessRecord& process_;
  UsualTimes usual_runs_;
  std::unordered_map<Key, LatestWork> streams_;
  std::unordered_map<NameId, KernelTraits> kernels_;
};

// Tells `gpu-shared` and `gpu-clocks` from `device-slow`. NVML is asked only now and then, so call this late.
Cause why_device_was_slow(const GpuRecord& gpus, Interval interval, Evidence& evidence);

}  // namespace coldtrace
