#include "collector/analysis/attribution/init/cold_call.h"

#include <algorithm>

#include "collector/analysis/attribution/init/claims.h"
#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

std::optional<Cause> cause_of(CallKind kind) {
  switch (kind) {
    case CallKind::Init:
      return Cause::DriverInit;
    case CallKind::Context:
      return Cause::ContextCreate;
    case CallKind::ModuleLoad:
      return Cause::ModuleLoad;
    case CallKind::FunctionLoad:
      return Cause::FunctionLoad;
    case CallKind::GraphSetup:
      return Cause::GraphSetup;
    default:
      return std::nullopt;
  }
}

std::optional<Cause> cause_of(SpanKind kind) {
  switch (kind) {
    case SpanKind::JitCompile:
    case SpanKind::JitCacheLoad:
    case SpanKind::JitCacheStore:
      return Cause::PtxJit;
    case SpanKind::HostCompile:
      return Cause::HostCompile;
    case SpanKind::ModuleLoad:
      return Cause::ModuleLoad;
    case SpanKind::FunctionLoad:
      return Cause::FunctionLoad;
    default:
      return std::nullopt;
  }
}

bool has_within(const CallContext& context, SpanKind kind, Interval interval) {
  return std::ranges::any_of(context.spans, [&](const Span& span) {
    return span.kind == kind && span.end > interval.start && span.start < interval.end;
  });
}

// With no JIT records, the driver's opening its compiler is the sign, though only the first time.
bool compiles_within(const CallContext& context, Interval interval, const Definitions& definitions) {
  return std::ranges::any_of(context.spans, [&](const Span& span) {
    if (span.end <= interval.start || span.start >= interval.end) return false;
    return cause_of(span.kind) == Cause::PtxJit ||
           (span.kind == SpanKind::LibraryLoad &&
            definitions.name(span.subject).starts_with("libnvidia-ptxjit"));
  });
}

// What the time that has no record of its own is put down to.
Cause cause_of_rest(const CostBreakdown& cost, const Call& call) {
  if (call.has(Call::kMayStartCuda)) return Cause::ContextCreate;
  if (cost.stack_bytes != 0) return Cause::StackGrowth;
  if (cost.kind == CallKind::Launch) return Cause::FunctionLoad;
  if (cost.kind == CallKind::GraphLaunch) return Cause::GraphSetup;
  const bool in_library =
      !cost.owner.empty() || (cost.in_operator && !call.submits_work() && !call.completes_wait());
  return in_library ? Cause::LibraryInit : Cause::Unknown;
}

CostBreakdown start_breakdown(const CallContext& context) {
  const Call& call = context.call;
  const StackRole role = role_of(context.site);
  CostBreakdown cost{
      .interval = context.interval(),
      .baseline = context.baseline,
      .in_operator = role.is_operator,
      .kind = call.kind,
      .api = call.api,
      .stack = call.stack,
      .site_stack = call.stack,
      .owner = role.owner(),
      .work = context.work,
      .loads_made_code = loads_made_code(call) || std::ranges::any_of(context.nested, loads_made_code),
      .jit_compiled = has_within(context, SpanKind::JitCompile, context.interval()),
      .jit_stored = has_within(context, SpanKind::JitCacheStore, context.interval()),
      .jit_loaded = has_within(context, SpanKind::JitCacheLoad, context.interval()),
      .tuning = role.tuning};
  if (call.kind == CallKind::Launch && call.has(Call::kFirst)) cost.kernels = {call.subject};
  for (const Span& span : context.spans) {
    if (span.kind == SpanKind::StackGrowth && span.start >= call.start) cost.stack_bytes = span.subject;
  }
  cost.rest_cause = cause_of_rest(cost, call);
  return cost;
}

}  // namespace

bool loads_made_code(const Call& call) {
  return call.kind == CallKind::ModuleLoad && call.subject == 0 && call.result == 0;
}

bool is_cold(const CallContext& context) {
  return context.call.has(Call::kFirst) || cause_of(context.call.kind) ||
         std::ranges::any_of(context.nested,
                             [](const Call& call) { return cause_of(call.kind).has_value(); }) ||
         std::ranges::any_of(context.spans, [&](const Span& span) {
           return cause_of(span.kind) && span.end > context.call.start;
         });
}

CostBreakdown itemise_call(const CallContext& context, const std::vector<Interval>& counted,
                           const IntervalSet& device_busy, const Definitions& definitions) {
  const Call& call = context.call;
  CostBreakdown cost = start_breakdown(context);

  Claims claims(context.interval());
  Nanos elsewhere = 0;
  for (const Interval& interval : counted) elsewhere += claims.claim(interval);
  // Innermost first: the tracer's work, then the driver's own records, then the calls around them.
  for (const Span& span : context.spans) {
    if (span.kind == SpanKind::Tracer)
      cost.items.add(Cause::Tracer, claims.claim({span.start, span.end}), true);
    if (span.kind == SpanKind::QueueFull) claims.claim({span.start, span.end});  // ordinary work ahead of it
  }
  for (const Cause cause : {Cause::PtxJit, Cause::HostCompile, Cause::FunctionLoad, Cause::ModuleLoad}) {
    for (const Span& span : context.spans) {
      if (cause_of(span.kind) == cause) cost.items.add(cause, claims.claim({span.start, span.end}), true);
    }
  }
  Nanos longest_load = 0;
  const auto add_call = [&](const Call& part) {
    const std::optional<Cause> cause = cause_of(part.kind);
    if (!cause) return;
    // Around a compilation, the load is mostly the compiler starting up and linking.
    const bool serves_jit =
        cause == Cause::ModuleLoad && compiles_within(context, {part.start, part.end}, definitions);
    cost.items.add(serves_jit ? Cause::PtxJit : *cause, claims.claim({part.start, part.end}), !serves_jit);
    if (serves_jit) cost.jit_binary = part.subject;
    if (part.kind == CallKind::ModuleLoad && part.subject != 0 && part.duration() > longest_load) {
      longest_load = part.duration();
      cost.binary = part.subject;
    }
  };
  std::ranges::for_each(context.nested, add_call);
  add_call(call);

  // Under CUDA_LAUNCH_BLOCKING a launch waits for its kernel.
  if (call.kind != CallKind::GraphLaunch) claims.claim(context.own_work);
  if (cost.jit_binary == 0 && cost.items.of(Cause::PtxJit) > 0) cost.jit_binary = cost.binary;
  cost.rest = claims.claim(context.interval());
  // A runtime that takes source code may finish compiling a kernel only when it is due to run.
  if (!cost.kernels.empty() && context.readying.length() >= policy::kMinInitWait) {
    cost.items.add(Cause::HostCompile, context.readying.length(), false);
    cost.interval.end = context.readying.end;
    cost.baseline = nullptr;
  }
  if (may_wait_for_device(call)) {
    const Nanos starved = call.duration() - device_busy.covered(context.interval()) - elsewhere;
    cost.rest = context.device_known ? std::clamp<Nanos>(starved, 0, cost.rest) : 0;
  }
  return cost;
}

}  // namespace coldtrace
