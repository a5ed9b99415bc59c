#include "collector/analysis/attribution/rules.h"

#include "collector/analysis/attribution/causes/allocation.h"
#include "collector/analysis/attribution/causes/cpu_quota.h"
#include "collector/analysis/attribution/causes/host_blocked.h"
#include "collector/analysis/attribution/causes/host_busy.h"
#include "collector/analysis/attribution/causes/interrupts.h"
#include "collector/analysis/attribution/causes/managed_memory.h"
#include "collector/analysis/attribution/causes/other_thread.h"
#include "collector/analysis/attribution/causes/page_faults.h"
#include "collector/analysis/attribution/causes/pageable_copy.h"
#include "collector/analysis/attribution/causes/preempted.h"
#include "collector/analysis/attribution/causes/python_gc.h"
#include "collector/analysis/attribution/causes/python_gil.h"
#include "collector/analysis/attribution/causes/queue_full.h"
#include "collector/analysis/attribution/causes/slow_call.h"
#include "collector/analysis/attribution/causes/tracer.h"
#include "collector/analysis/attribution/stack_samples.h"

namespace coldtrace {

Segment attribute(AttributionInput input) {
  using namespace causes;
  if (input.is_gap) infer_state_from_samples(input);
  for (const auto rule : {queue_full, cpu_quota, preempted, tracer, python_gc, other_thread, interrupts,
                          python_gil, managed_memory, page_faults, allocation, pageable_copy, gpu_query,
                          slow_call, host_blocked, host_busy}) {
    if (input.left > 0) rule(input);
  }
  if (input.is_gap && input.pause == Pause::None &&
      policy::is_most(input.left - input.time.running, input.tail.length()))
    input.pause = Pause::Unknown;
  input.claim(Cause::Unknown, input.left, false);
  if (input.is_gap && input.evidence.where == 0) note_running_place(input);

  return {.interval = input.interval,
          .place = place_of(input.call, input.is_gap),
          .thread = input.thread,
          .kind = input.call.kind,
          .bytes = input.call.bytes,
          .shares = std::move(input.shares),
          .evidence = input.evidence,
          .peers = input.is_gap ? count_peer_samples(input) : PeerSamples(),
          .pause = input.pause,
          .outside = input.outside,
          .is_drained = input.is_drained,
          .is_blocking_copy = !input.is_gap && input.call.has(Call::kBlocking),
          .frees_memory = !input.is_gap && input.call.kind == CallKind::Alloc &&
                          is_release(input.definitions.name(input.call.api)),
          .may_be_device = input.may_be_device};
}

}  // namespace coldtrace
