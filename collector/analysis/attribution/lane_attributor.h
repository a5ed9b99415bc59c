#pragma once

#include "collector/analysis/attribution/device_causes.h"
#include "collector/analysis/attribution/host_causes.h"
#include "collector/analysis/attribution/operation_names.h"
#include "collector/analysis/timeline/busy_streams.h"

namespace coldtrace {

// How a lane came to the thread of a call.
struct Handover {
  bool is_new_thread = false;
  bool to_framework = false;  // That thread has shown none of the program's code.
};

// Empty and host-to-host copies never have a record, and a small one cannot keep the GPU busy.
inline bool needs_record(const Call& call) {
  return call.runs_kernels() || call.correlation == 0 || call.bytes >= policy::kReadBackBytes;
}

// Partitions one lane's time. While the GPU has the lane's work, the time is the device's. The rest is the
// host's, and each long piece of it becomes a segment with causes.
class LaneAttributor {
 public:
  LaneAttributor(const ProcessRecord& process, DeviceCauses& device)
      : process_(process), device_(device), names_(process.definitions) {}

  // True if the log has gained an operation.
  bool observe(const CallContext& context, const DeviceOp* work, Handover handover, Lane& lane, LaneLog& log);

 private:
  ThreadId thread_in_gap(const HostCauses& causes, Interval gap, ThreadId next, Handover handover,
                         const Lane& lane) const;
  void attribute_gap(const CallContext& context, Handover handover, const Lane& lane);
  void follow_wait(const Call& wait, Lane& lane);
  void forget_submitted_work();
  bool leaves_work_running(const Call& wait, const Lane& lane) const;
  void attribute_call(const CallContext& context, const Lane& lane);
  void attribute_untimed_wait(const CallContext& context, const Lane& lane);
  void follow_submission(const CallContext& context, const DeviceOp* work, Lane& lane);
  void note_long_gap(Interval gap, ThreadId thread, Nanos asleep);
  void estimate_overhead(const Call& call);
  void close_operation(LaneLog& log);
  void add_segment(Segment segment, Key position);

  const ProcessRecord& process_;
  DeviceCauses& device_;
  OperationNames names_;
  UsualTimes usual_waits_;
  Operation next_;  // so far, as are its segments
  std::vector<Segment> segments_;
  Key last_key_ = 0;
  ThreadId program_thread_ = 0;  // the latest that holds code of the program's
  SubmittedWork since_wait_;
  BusyStreams streams_;  // of that work
  bool has_waited_elsewhere_ = false;
  Nanos last_launch_at_ = 0;
  Nanos computes_until_ = 0;
  bool has_collective_ = false;  // since the last wait
  bool is_untimed_ = false;      // the last submission
  bool has_failed_poll_ = false;
  bool has_freed_in_stream_ = false;  // since the last wait
  std::optional<CauseShare>
      drained_by_;  // the last call, if it waited for the device unasked, and for how long
};

}  // namespace coldtrace
