#include "collector/analysis/attribution/init/init_attributor.h"

#include <algorithm>

#include "collector/analysis/attribution/init/cold_call.h"
#include "collector/analysis/attribution/init/cold_gap.h"
#include "collector/analysis/policy.h"
#include "collector/analysis/timeline/span_index.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxPrelude = 64;
constexpr size_t kMaxReadying = 256;

bool is_load(CallKind kind) { return kind == CallKind::ModuleLoad || kind == CallKind::FunctionLoad; }

bool may_be_prelude(const Call& call) {
  return is_load(call.kind) || call.kind == CallKind::Init || call.kind == CallKind::Context;
}

// Some programs look their kernels up in every step. That is cold only if a first launch follows.
bool is_routine_lookup(const CallContext& context) {
  return context.call.kind == CallKind::FunctionLoad && context.nested.empty() &&
         context.baseline != nullptr && context.waits.count() >= policy::kManyRepeats &&
         2 * context.baseline->count() >= context.waits.count() &&
         std::ranges::find(context.spans, SpanKind::FunctionLoad, &Span::kind) == context.spans.end() &&
         std::ranges::find(context.spans, SpanKind::ModuleLoad, &Span::kind) == context.spans.end();
}

Key origin_of(const Site* site) {
  if (site == nullptr || site->runtime_call.empty()) return 0;
  return make_key(std::hash<std::string>()(site->line != 0 ? site->file : site->runtime_call), site->line);
}

// Where no stack settles it: any runtime call may start the driver, but only a launch loads code
// ahead of itself.
bool continues(const Call& call, Key origin, const CostBreakdown& last) {
  if (origin != 0 && origin == last.origin) return true;
  if (last.kind == CallKind::Init) return is_load(call.kind) || call.has(Call::kRuntime);
  return is_load(last.kind) && (is_load(call.kind) || call.kind == CallKind::Launch);
}

// Extends the last cost over the gap that follows it, if that is too short for the program to have
// had a say in it, or the stacks show that the runtime call which started the driver had not returned.
bool bridge_gap(const CallContext& context, Key origin, CostBreakdown& last) {
  const Nanos tracer = time_in(context.spans, SpanKind::Tracer, context.gap);
  const Nanos other = context.gap.length() - tracer;
  const bool follows_init = last.kind == CallKind::Init;
  const bool is_inside_runtime = follows_init && origin != 0 && origin == last.origin;
  if (!is_inside_runtime && other > (follows_init ? policy::kMaxSetUpGap : policy::kMinInitWait))
    return false;
  last.items.add(last.leading_cause(), other, false);
  last.items.add(Cause::Tracer, tracer, true);
  last.interval.end = context.gap.end;
  return true;
}

// No record covers what the driver does in a launch for code that is new to the context.
Cause cause_of_launch(const CostBreakdown& cost, const CallContext& context) {
  const Nanos load = cost.items.of(Cause::ModuleLoad);
  const bool own_kernel = has_place(context.site) && context.site->via.empty();
  if (own_kernel && cost.rest >= std::max(policy::kSlowKernelLoad, 2 * load)) return Cause::DeviceRuntime;
  return load > 0 ? Cause::ModuleLoad : Cause::FunctionLoad;
}

void pass_on(CostBreakdown cost, InitPhases& phases) {
  if (!cost.is_routine &&
      (cost.own_time() + cost.rest >= policy::kMinInitCost || !cost.kernels.empty() || cost.loads_made_code))
    phases.add(std::move(cost));
}

}  // namespace

InitAttributor::InitAttributor(InitLog& log, const Definitions& definitions, const IntervalSet& device_busy,
                               const DelegatedWork& delegated)
    : log_(log),
      definitions_(definitions),
      device_busy_(device_busy),
      delegated_(delegated),
      phases_(definitions, device_busy, log.cold_calls(),
              [this](CostBreakdown cost) { hand_over(std::move(cost), log_); }) {}

void InitAttributor::hand_over(CostBreakdown cost, InitLog& to) const {
  const Nanos middle = cost.interval.start + cost.interval.length() / 2;
  if (works_for_compiler(middle)) return;
  if (!has_place(definitions_.find_site(cost.site_stack))) {
    if (const StackId caller = delegated_.backward_pass_at(middle)) cost.site_stack = caller;
  }
  to.keep(std::move(cost));
}

bool InitAttributor::observe(const CallContext& context, const DeviceOp* work) {
  const std::optional<size_t> block = log_.observe(context, work);
  const Key origin = origin_of(context.site);
  has_stack_ = has_stack_ || context.site != nullptr;
  has_own_code_ = has_own_code_ || has_place(context.site);
  if (!prelude_.empty() &&
      (!continues(context.call, origin, prelude_.back()) || prelude_.size() >= kMaxPrelude ||
       !bridge_gap(context, origin, prelude_.back()))) {
    flush_prelude();
  }
  const Nanos usual = usual_gap(context);
  phases_.pass_gap(context, usual, log_.submissions());
  if (prelude_.empty() && context.gap.length() >= policy::kMinInitWait) observe_gap(context, usual);
  const bool counted = (!prelude_.empty() || is_cold(context)) && observe_call(context, origin, block);
  phases_.pass_call(context);
  const bool is_worker = works_for_compiler(context.call.start);
  if (const std::optional<Interval> tuning = phases_.tuning()) {
    log_.note_tuning(*tuning);
    if (!works_for_compiler(tuning->end)) log_.note_cold_call(*tuning);
  }
  return counted || is_worker;
}

Nanos InitAttributor::usual_gap(const CallContext& context) {
  if (!std::exchange(just_waited_, context.call.completes_wait())) return 0;
  const std::optional<BaselineStats> norm =
      context.gap.length() >= policy::kMinInitCost ? pauses_.baseline() : std::nullopt;
  if (context.call.kind != CallKind::ModuleLoad) pauses_.add(context.gap.length());
  return norm ? norm->median : 0;
}

void InitAttributor::observe_gap(const CallContext& context, Nanos usual) {
  for (CostBreakdown& cost :
       itemise_gap(context, {definitions_, log_.cold_calls(), log_.tuning(), usual, log_.may_compile()})) {
    log_.note_cold(cost.interval);
    phases_.add(std::move(cost));
  }
}

bool InitAttributor::observe_call(const CallContext& context, Key origin, std::optional<size_t> block) {
  const Call& call = context.call;
  std::erase_if(readying_, [&](Interval one) { return one.end <= call.start; });
  CostBreakdown cost = itemise_call(context, readying_, device_busy_, definitions_);
  cost.origin = origin;
  if (cost.interval.end > call.end && readying_.size() < kMaxReadying) readying_.push_back(context.readying);
  if (is_routine_lookup(context)) {
    cost.is_routine = true;
    prelude_.push_back(std::move(cost));
    return false;
  }
  if (!call.has(Call::kFirst))
    std::erase_if(prelude_, [](const CostBreakdown& one) { return one.is_routine; });
  if (block) cost.blocks.push_back(*block);
  const auto is_slow = [](const CostBreakdown& one) { return one.own_time() >= policy::kMinInitCost; };
  const bool matters = call.has(Call::kFirst) || is_slow(cost) || std::ranges::any_of(prelude_, is_slow);
  if (is_slow(cost) && !works_for_compiler(call.start)) log_.note_cold_call(cost.interval);
  // A first use that was quick is no reason to set its step aside.
  if (matters && (call.runs_kernels() || call.duration() >= policy::kMinSegment))
    log_.note_cold(cost.interval);

  if (may_be_prelude(call)) {
    if (!prelude_.empty() && origin != 0 && origin == prelude_.back().origin) {
      cost.take_in(prelude_.back());
      prelude_.pop_back();
    }
    prelude_.push_back(std::move(cost));
    return matters;
  }
  for (const CostBreakdown& earlier : prelude_) cost.take_in(earlier);
  prelude_.clear();
  if (cost.rest_cause == Cause::FunctionLoad) cost.rest_cause = cause_of_launch(cost, context);
  // Or else it is a program that looks its kernel up before every launch.
  if (matters) pass_on(std::move(cost), phases_);
  return matters;
}

void InitAttributor::flush_prelude() {
  for (CostBreakdown& cost : prelude_) pass_on(std::move(cost), phases_);
  prelude_.clear();
}

bool InitAttributor::works_for_framework(Nanos time) const {
  return works_for_compiler(time) || time <= phases_.worked_for_tuner_until();
}

void InitAttributor::finish() {
  flush_prelude();
  phases_.close();
}

void InitAttributor::preview(InitLog& copy, Nanos time) const {
  InitPhases phases = phases_.diverted([&](CostBreakdown cost) {
    cost.interval.end < time ? hand_over(std::move(cost), copy) : copy.note_unfinished(cost.interval);
  });
  for (const CostBreakdown& cost : prelude_) pass_on(cost, phases);
  phases.close();
}

}  // namespace coldtrace
