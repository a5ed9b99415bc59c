#pragma once

#include "collector/analysis/timeline/delegated_work.h"
#include "collector/analysis/timeline/gpu_record.h"
#include "collector/analysis/timeline/host_record.h"
#include "collector/analysis/timeline/long_calls.h"
#include "collector/analysis/timeline/reorder_window.h"
#include "collector/analysis/timeline/span_index.h"

namespace coldtrace {

// All the evidence about one process. It runs ahead of the attribution of its calls.
struct ProcessRecord {
  Definitions definitions;
  ReorderWindow window;
  IntervalSet device_busy{policy::kBackToBack};  // with any of the process's work
  SpanIndex spans;
  DelegatedWork delegated{definitions};
  HostRecord host;
  GpuRecord gpus;
  LongCalls long_calls;
  bool has_managed_memory = false;
};

}  // namespace coldtrace
