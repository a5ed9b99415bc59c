#include "collector/analysis/budget/transfers.h"

#include "collector/analysis/budget/unit_budget.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxAnchors = 4096;

}  // namespace

void Transfers::add(std::span<const Operation> operations, const Unit& step) {
  for (const Operation& one : operations) {
    if (one.has(Operation::kRunsKernels) && one.place.stack != 0 && kernel_stacks.size() < kMaxAnchors)
      kernel_stacks[one.anchor] = one.place.stack;
  }
  if (step.has(Operation::kCold)) return;
  ++steps;
  time += step.time();
  span = {std::min(span.start, step.interval.start), std::max(span.end, step.interval.end)};
  if (step.has(Operation::kReadsBack)) add_fetches(operations);
  if (step.has(Operation::kUploads)) add_uploads(operations, step);
}

void Transfers::add_fetches(std::span<const Operation> operations) {
  Nanos in_last = 0;
  Key kernel_before = 0;
  uint64_t in_row = 0;
  const auto note_beside = [&](Key kernel) {
    if (in_row > 0 && (fetches_beside.size() < kMaxAnchors || fetches_beside.contains(kernel)))
      fetches_beside[kernel] += in_row;
  };
  for (size_t index = 0; index < operations.size(); ++index) {
    const Operation& one = operations[index];
    if (one.has(Operation::kRunsKernels)) {
      note_beside(std::exchange(kernel_before, one.anchor));
      note_beside(one.anchor);
      in_row = 0;
    }
    if (!one.has(Operation::kReadsBack) || one.bytes > sizeof(double)) continue;
    const Operation& wait =
        operations[one.has(Operation::kWaits) ? index : std::min(index + 1, operations.size() - 1)];
    if (!wait.has(Operation::kWaits)) continue;
    // A long gap before it holds other work than the framework's dispatch.
    const Nanos own = (one.segments == 0 ? one.host : 0) + (&wait != &one ? wait.host : 0) + one.work.run;
    fetching += std::exchange(in_last, own);
    fetch_api = one.place.api;
    ++fetches;
    ++in_row;
  }
  note_beside(kernel_before);
}

void Transfers::add_uploads(std::span<const Operation> operations, const Unit& step) {
  uploaded += step.uploaded;
  for (const Operation& one : operations)
    uploads += one.has(Operation::kUploads) && one.bytes >= policy::kLargeCopy ? 1 : 0;
  Nanos staging = 0;
  for (const Segment& segment : step.segments)
    staging += segment.is_handover && segment.kind == CallKind::Copy ? segment.time() : 0;
  if (staging > 0)
    uploading += std::min(staging + budget_of(step, {})[static_cast<size_t>(Category::Copy)], step.time());
}

}  // namespace coldtrace
