#include "collector/analysis/attribution/operation_names.h"

namespace coldtrace {
namespace {

// Without a limit, a loop of copies alone would never repeat.
constexpr uint64_t kMaxAnchorDepth = 4;

}  // namespace

CopyDirection OperationNames::direction_of(const Call& copy) {
  const auto [entry, is_new] = directions_.try_emplace(copy.subject != 0 ? copy.subject : copy.api);
  if (is_new) entry->second = direction_of_copy(definitions_.name(entry->first));
  return entry->second;
}

// A graph is known by itself, though not to what follows, since each new shape has a graph of its own. A
// kernel is known by the one before it, and a copy or a wait by all that has followed the last kernel.
void OperationNames::name(const Call& call, Key graph, Operation& operation) {
  const Key own = make_key(call.kind, call.submits_work() ? call.subject : call.api, graph);
  if (call.runs_kernels()) {
    operation.name = own;
    operation.anchor =
        make_key(last_kernel_ != 0 && call.kind == CallKind::Launch ? last_kernel_ : own, own, 1);
    if (call.kind == CallKind::Launch) operation.wide_anchor = make_key(kernel_anchors_[0], operation.anchor);
    kernel_anchors_ = {kernel_anchors_[1], operation.anchor};
    last_kernel_ = call.kind == CallKind::Launch ? own : make_key(call.kind, 0);
    last_anchor_ = last_kernel_;
    since_kernel_ = 0;
  } else {
    const bool has_context = ++since_kernel_ <= kMaxAnchorDepth && last_kernel_ != 0 && own != last_own_;
    operation.anchor = last_anchor_ = make_key(has_context ? last_anchor_ : 0, own);
  }
  last_own_ = own;
  const CopyDirection direction = call.kind == CallKind::Copy ? direction_of(call) : CopyDirection::Other;
  const auto mark = [&](Operation::Flag flag, bool holds) { operation.flags |= holds ? flag : 0; };
  mark(Operation::kSubmits, call.submits_work());
  mark(Operation::kRunsKernels, call.runs_kernels());
  mark(Operation::kWaits, call.completes_wait());
  mark(Operation::kUntimed, call.submits_work() && call.correlation == 0);
  mark(Operation::kReadsBack, direction == CopyDirection::ToHost);
  mark(Operation::kUploads, direction == CopyDirection::ToDevice);
  mark(Operation::kBoundsStep,
       direction == CopyDirection::ToDevice || call.completes_wait() || call.kind == CallKind::GraphLaunch);
}

}  // namespace coldtrace
