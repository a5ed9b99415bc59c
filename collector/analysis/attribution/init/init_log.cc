#include "collector/analysis/attribution/init/init_log.h"

#include "collector/analysis/policy.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxCosts = 16384;

// A load that no launch follows is still the program's own doing. Anything else then is its shutdown.
bool is_shutdown(const CostBreakdown& cost, Nanos last_work_at) {
  return last_work_at != 0 && (cost.is_gap ? cost.interval.end : cost.interval.start) >= last_work_at &&
         cost.kind != CallKind::ModuleLoad && cost.kind != CallKind::GraphSetup &&
         cost.kind != CallKind::Context;
}

}  // namespace

void InitLog::set_info(const ProcessInfo& info) {
  holds_compiler_ = !info.fact("compiler").empty();
  loads_eagerly_ = info.fact("module-loading") == "eager";
}

std::optional<size_t> InitLog::observe(const CallContext& context, const DeviceOp* work) {
  if (context.call.submits_work()) {
    last_work_at_ = std::max(last_work_at_, context.call.end);
    ++submissions_;
  }
  return blocks_.observe(context, work);
}

bool InitLog::is_full() const { return costs_.size() > kMaxCosts; }

InitStall InitLog::with_victims(CostBreakdown cost) const {
  using Verdict = StreamBlocks::Verdict;
  InitStall stall;
  for (const size_t index : std::exchange(cost.blocks, {})) {
    const StreamBlocks::StreamBlock& block = blocks_.at(index);
    const Verdict verdict = loads_eagerly_ ? Verdict::Ordinary : blocks_.judge(block);
    if (verdict != Verdict::Ordinary) {
      const Nanos time = std::max<Nanos>(block.held.end - std::max(block.held.start, cost.interval.end), 0);
      cost.items.add(Cause::FunctionLoad, time, verdict == Verdict::Shown);
      cost.interval.end = std::max(cost.interval.end, block.held.end);
      stall.held += time;
      stall.suspected += verdict == Verdict::Suspected && block.victims.empty() ? time : 0;
      stall.blocker = block.blocker;
    }
    if (verdict != Verdict::Ordinary || block.held.length() == 0)
      stall.victims.insert(stall.victims.end(), block.victims.begin(), block.victims.end());
  }
  stall.cost = std::move(cost);
  return stall;
}

std::vector<InitStall> InitLog::take() {
  std::vector<InitStall> taken;
  std::vector<Interval> intervals;
  const bool must_empty = is_full();
  for (CostBreakdown& cost : std::exchange(costs_, {})) {
    if (!must_empty && is_shutdown(cost, last_work_at_)) {
      costs_.push_back(std::move(cost));
      continue;
    }
    cost.add_rest();
    InitStall stall = with_victims(std::move(cost));
    // A small graph is quick to set up, but it marks the step of a framework's other work for a new shape.
    if (stall.cost.own_time() < policy::kMinInitCost && stall.cost.kind != CallKind::GraphSetup) continue;
    intervals.push_back(stall.cost.interval);
    stalls_by_cause_[stall.cost.leading_cause()].add({stall.cost.interval});
    taken.push_back(std::move(stall));
  }
  stalls_.add(std::move(intervals));
  return taken;
}

CauseShare InitLog::main_cause_in(Interval interval) const {
  CauseShare most;
  for (const auto& [cause, stalls] : stalls_by_cause_) {
    if (const Nanos time = stalls.covered(interval); time > most.time) most = {cause, time};
  }
  return most;
}

}  // namespace coldtrace
