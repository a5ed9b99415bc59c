#pragma once

#include "collector/analysis/errands.h"
#include "collector/analysis/first_calls.h"
#include "collector/analysis/hidden_sync.h"
#include "collector/analysis/hidden_work.h"
#include "collector/analysis/host_record.h"
#include "collector/analysis/idle_wake.h"
#include "collector/analysis/long_calls.h"
#include "collector/analysis/read_back.h"
#include "collector/analysis/step_judge.h"
#include "collector/analysis/usual_runs.h"

namespace coldtrace {

// What the threads of one process have in common.
struct ProcessContext {
  Definitions definitions;
  // Kernels queued back to back leave holes of a few microseconds, which are not starvation.
  static constexpr Nanos kBackToBack = 20 * kMicrosecond;
  IntervalSet device_busy{kBackToBack};  // any device
  std::map<uint32_t, IntervalSet> busy_by_device;
  HiddenWork hidden_work;
  Errands errands{definitions};
  HostRecord host;
  GpuRecord gpus;
  LongCalls long_calls;
  UsualRuns usual_runs;
  Baselines baselines;
  std::unordered_map<NameId, uint64_t> optional_calls_made;
  std::unordered_map<Key, uint64_t> extra_calls_seen;
  FirstCalls first_calls{definitions};
  StepJudge judge;
  IdleWakes idle_wakes;
  HiddenSyncs hidden_syncs;
  ReadBacks read_backs;
  uint64_t launches = 0;
  uint64_t waits = 0;
  // When work was last submitted whose device time is not known. The GPU may have been busy with it.
  Nanos unaccounted_work_at = 0;
  Nanos work_ends_at = 0;  // on the device: all that has been submitted
  Nanos worked_until = 0;  // on the host: the last submission or wait
  bool has_managed_memory = false;

  bool without_device_times = false;
  Load work;                      // since any thread last waited
  Baselines same_work_baselines;  // apart, because changing scalars make keys without end
};

}  // namespace coldtrace
