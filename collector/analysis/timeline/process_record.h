#pragma once

#include "collector/analysis/stats/key.h"
#include "collector/analysis/timeline/delegated_work.h"
#include "collector/analysis/timeline/gpu_record.h"
#include "collector/analysis/timeline/host_record.h"
#include "collector/analysis/timeline/long_calls.h"
#include "collector/analysis/timeline/reorder_window.h"
#include "collector/analysis/timeline/sampled_times.h"
#include "collector/analysis/timeline/span_index.h"
#include "collector/analysis/timeline/tracing_overhead.h"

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
  SampledTimes sampled;
  LongCalls long_calls;
  std::unordered_map<uint32_t, Nanos> event_recorded_at;
  bool has_managed_memory = false;
  TracingOverhead overhead;
  // Equal for graphs of the same kernels, since a framework makes its graphs anew for new shapes.
  std::unordered_map<uint32_t, Key> graph_names;

  Key graph_name(uint32_t graph) const {
    const auto found = graph != 0 ? graph_names.find(graph) : graph_names.end();
    return found != graph_names.end() ? found->second : graph;
  }
};

}  // namespace coldtrace
