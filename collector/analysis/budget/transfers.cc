#include "collector/analysis/budget/transfers.h"

#include "collector/analysis/policy.h"

namespace coldtrace {

void Transfers::add(std::span<const Operation> operations, const Unit& step) {
  ++steps;
  if (!step.has(Operation::kUploads) && !step.has(Operation::kReadsBack)) return;
  uploaded += step.uploaded;
  Nanos kernels_start = step.interval.end;
  for (const Operation& one : operations) {
    if (one.has(Operation::kRunsKernels))
      kernels_start = std::min(kernels_start, std::max(one.call.start, one.device_end - one.work.run));
    if (one.bytes < policy::kLargeCopy || one.category != Category::Copy) continue;
    uploads += one.has(Operation::kUploads) ? 1 : 0;
    preparing += one.host_time.dispatch + one.host_time.working;
  }
  // That time begins with the first of the gaps in which the loop handed over to such a thread.
  const auto first = std::ranges::find_if(
      step.segments, [](const Segment& one) { return one.is_handover && one.kind == CallKind::Copy; });
  if (first != step.segments.end() && step.launches > 0)
    staging += std::max<Nanos>(kernels_start - std::max(first->interval.start, step.interval.start), 0);
}

}  // namespace coldtrace
