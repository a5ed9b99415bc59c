#pragma once

#include <optional>

#include "collector/events/host_samples.h"

namespace coldtrace {

// The particulars behind the causes of one stall, or of the stalls of one finding.
struct Evidence {
  std::optional<int64_t> cpu;
  std::optional<host_sample::Preemptor> preemptor;
  std::optional<host_sample::Placement> placement;
  std::optional<host_sample::Throttled> quota;
  std::optional<host_sample::CpuLoad> load;
  std::optional<host_sample::GpuState> gpu;
  std::optional<uint32_t> generation;  // that Python collected
  int64_t minor_faults = 0;
  int64_t major_faults = 0;
  Wait wait = Wait::None;
  NameId child = 0;
  StackId where = 0;       // the thread was in the gap, or the holder of the GIL
  StackId blocked_in = 0;  // where it was while it was blocked
  ThreadId other_thread = 0;
  NameId other_api = 0;
  StackId other_stack = 0;
  std::optional<float> workers_busy;  // the share of a wait for input in which they ran
  uint16_t workers = 0;               // child processes
  bool restarts_workers = false;
  bool slept_in_call = false;
  bool ran_long = false;  // a kernel did; or else work on the device started late
};

}  // namespace coldtrace
