#include "collector/analysis/attribution.h"

#include "collector/analysis/causes/allocation.h"
#include "collector/analysis/causes/cpu_quota.h"
#include "collector/analysis/causes/device_slow.h"
#include "collector/analysis/causes/gpu_query.h"
#include "collector/analysis/causes/host_blocked.h"
#include "collector/analysis/causes/host_busy.h"
#include "collector/analysis/causes/interrupts.h"
#include "collector/analysis/causes/managed_memory.h"
#include "collector/analysis/causes/other_thread.h"
#include "collector/analysis/causes/page_faults.h"
#include "collector/analysis/causes/pageable_copy.h"
#include "collector/analysis/causes/preempted.h"
#include "collector/analysis/causes/python_gc.h"
#include "collector/analysis/causes/queue_full.h"
#include "collector/analysis/causes/slow_call.h"
#include "collector/analysis/causes/whereabouts.h"

namespace coldtrace {

Blame attribute(Scene scene) {
  using namespace causes;
  for (const auto cause :
       {queue_full, cpu_quota, preempted, python_gc, other_thread, interrupts, managed_memory, page_faults,
        allocation, pageable_copy, gpu_query, device_slow, slow_call, host_blocked, host_busy}) {
    if (scene.left > 0) cause(scene);
  }
  if (scene.is_gap) note_whereabouts(scene);
  return std::move(scene.blame);
}

}  // namespace coldtrace
