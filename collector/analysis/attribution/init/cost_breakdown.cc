#include "collector/analysis/attribution/init/cost_breakdown.h"

#include <algorithm>

namespace coldtrace {

Cause CostBreakdown::leading_cause() const {
  return own_time() > 0 ? coldtrace::leading_cause(items.shares()) : Cause::Unknown;
}

std::optional<Nanos> CostBreakdown::typical() const {
  if (baseline == nullptr || baseline->count() == 0) return std::nullopt;
  return baseline->early().median;
}

void CostBreakdown::add_rest() {
  const std::optional<Nanos> usual = typical();
  const Nanos excess = std::exchange(rest, 0) - usual.value_or(0);
  // A lone large allocation or copy is slow by nature, so it takes later ones to call it a stall.
  if (rest_cause != Cause::Unknown || (usual ? excess > *usual : own_time() > excess))
    items.add(rest_cause, excess, rest_cause == Cause::StackGrowth);
}

void CostBreakdown::take_in(const CostBreakdown& other) {
  constexpr size_t kMaxKernels = 256;
  const bool larger = other.own_time() > own_time() + rest;
  const auto loads = [](const CostBreakdown& cost) {
    return cost.items.of(Cause::ModuleLoad) + cost.items.of(Cause::PtxJit);
  };
  if (other.site_stack != 0 && (larger || site_stack == 0)) site_stack = other.site_stack;
  if (other.binary != 0 && (binary == 0 || loads(other) > loads(*this))) binary = other.binary;
  if (other.items.of(Cause::PtxJit) > items.of(Cause::PtxJit)) jit_binary = other.jit_binary;
  if (other.library_time > library_time) library = other.library;
  library_time += other.library_time;
  if (owner.empty() || (larger && !other.owner.empty())) owner = other.owner;
  if (kernels.size() < kMaxKernels) kernels.insert(kernels.end(), other.kernels.begin(), other.kernels.end());
  work += other.work;
  blocks.insert(blocks.end(), other.blocks.begin(), other.blocks.end());
  items.add(other.items);
  interval = {std::min(interval.start, other.interval.start), std::max(interval.end, other.interval.end)};
  loads_made_code |= other.loads_made_code;
  in_operator |= other.in_operator;
  jit_compiled |= other.jit_compiled;
  jit_stored |= other.jit_stored;
  jit_loaded |= other.jit_loaded;
  tuning |= other.tuning;
  stack_bytes = std::max(stack_bytes, other.stack_bytes);
  trials += other.trials;
  compiling_trials += other.compiling_trials;
}

}  // namespace coldtrace
