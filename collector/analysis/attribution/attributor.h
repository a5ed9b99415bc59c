#pragma once

#include "collector/analysis/attribution/init/init_attributor.h"
#include "collector/analysis/attribution/lane_attributor.h"
#include "collector/analysis/timeline/captures.h"

namespace coldtrace {

// Follows each thread's calls, and passes them to the rules for initialisation and to the thread's lane.
class Attributor {
 public:
  Attributor(ProcessRecord& process, InitLog& init) : process_(process), init_(init), device_(process) {}

  // Give it every call, in order of their end, with the record of its work if that has come. Returns the lane
  // whose log has gained an operation, if any.
  std::optional<size_t> observe(Call& call, const DeviceOp* work, std::vector<LaneLog>& logs);
  void finish();
  // Gives `copy` the initialisation that finish() would, if it ended before `time`.
  void preview(InitLog& copy, Nanos time) const;

  const Lanes& lanes() const { return lanes_; }
  // How often each call that neither submits nor waits was made.
  const std::unordered_map<NameId, uint64_t>& other_calls() const { return other_calls_; }

 private:
  struct ThreadTimeline {
    ThreadTimeline(ProcessRecord& process, InitLog& log)
        : init(log, process.definitions, process.device_busy, process.delegated) {}

    InitAttributor init;
    RecentTimes waits;
    std::vector<Call> nested;
    std::vector<CostBreakdown> captures;  // that no instantiation has followed yet
    Nanos last_end = 0;
    Nanos last_timing_at = 0;  // of a call that had no stack
    uint64_t waits_for_kernels = 0;
    bool has_kernels = false;  // since the last wait
    bool has_unknown_work = false;
  };

  ThreadTimeline& timeline_of(ThreadId thread);
  StackId tuner_around(const Call& call, ThreadTimeline& thread) const;
  void follow_captures(const Call& call, ThreadTimeline& thread);
  CallContext context_of(const Call& call, const DeviceOp* work, const ThreadTimeline& thread);
  std::optional<size_t> pass_to_lane(const CallContext& context, const DeviceOp* work,
                                     const ThreadTimeline& thread, std::vector<LaneLog>& logs);

  ProcessRecord& process_;
  InitLog& init_;
  DeviceCauses device_;
  Captures captures_;
  Lanes lanes_;
  std::deque<LaneAttributor> lane_attributors_;
  std::map<ThreadId, ThreadTimeline> threads_;
  std::unordered_map<Key, RecentTimes> call_times_;
  std::unordered_map<NameId, uint64_t> other_calls_;
  std::vector<Span> spans_;
  Nanos work_ends_at_ = 0;
};

}  // namespace coldtrace
