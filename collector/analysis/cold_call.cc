#include "collector/analysis/cold_call.h"

#include <algorithm>

#include "collector/analysis/claims.h"
#include "collector/analysis/frameworks.h"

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

bool has_within(const Link& link, SpanKind kind, Interval interval) {
  return std::ranges::any_of(link.spans, [&](const Span& span) {
    return span.kind == kind && span.end > interval.start && span.start < interval.end;
  });
}

// With no JIT records, the driver's opening its compiler is the sign, though only the first time.
bool compiles_within(const Link& link, Interval interval, const Definitions& definitions) {
  return std::ranges::any_of(link.spans, [&](const Span& span) {
    if (span.end <= interval.start || span.start >= interval.end) return false;
    return cause_of(span.kind) == Cause::PtxJit ||
           (span.kind == SpanKind::LibraryLoad &&
            definitions.name(span.subject).starts_with("libnvidia-ptxjit"));
  });
}

// What the time that has no record of its own is put down to.
Cause cause_of_rest(const Bill& bill, const Call& call) {
  if (call.has(Call::kMayStartCuda)) return Cause::ContextCreate;
  if (bill.stack_bytes != 0) return Cause::StackGrowth;
  if (bill.kind == CallKind::Launch) return Cause::FunctionLoad;
  if (bill.kind == CallKind::GraphLaunch) return Cause::GraphSetup;
  const bool in_library =
      !bill.owner.empty() || (bill.in_operator && !call.submits_work() && !call.completes_wait());
  return in_library ? Cause::LibraryInit : Cause::Unknown;
}

Bill start_bill(const Link& link) {
  const Call& call = link.call;
  const Doing doing = what_is_doing(link.site);
  Bill bill{.interval = link.interval(),
            .baseline = link.baseline,
            .in_operator = doing.is_operator,
            .kind = call.kind,
            .api = call.api,
            .stack = call.stack,
            .site_stack = call.stack,
            .owner = doing.owner(),
            .loads_made_code = loads_made_code(call) || std::ranges::any_of(link.nested, loads_made_code),
            .jit_compiled = has_within(link, SpanKind::JitCompile, link.interval()),
            .jit_stored = has_within(link, SpanKind::JitCacheStore, link.interval()),
            .jit_loaded = has_within(link, SpanKind::JitCacheLoad, link.interval()),
            .tuning = doing.tuning};
  if (call.kind == CallKind::Launch && call.has(Call::kFirst)) bill.kernels = {call.subject};
  for (const Span& span : link.spans) {
    if (span.kind == SpanKind::StackGrowth && span.start >= call.start) bill.stack_bytes = span.subject;
  }
  bill.rest_cause = cause_of_rest(bill, call);
  return bill;
}

}  // namespace

bool loads_made_code(const Call& call) {
  return call.kind == CallKind::ModuleLoad && call.subject == 0 && call.result == 0;
}

bool is_cold(const Link& link) {
  return link.call.has(Call::kFirst) || cause_of(link.call.kind) ||
         std::ranges::any_of(link.nested, [](const Call& call) { return cause_of(call.kind).has_value(); }) ||
         std::ranges::any_of(
             link.spans, [&](const Span& span) { return cause_of(span.kind) && span.end > link.call.start; });
}

Bill itemise_call(const Link& link, const std::vector<Interval>& booked, const IntervalSet& device_busy,
                  const Definitions& definitions) {
  const Call& call = link.call;
  Bill bill = start_bill(link);

  Claims claims(link.interval());
  Nanos elsewhere = 0;
  for (const Interval& interval : booked) elsewhere += claims.claim(interval);
  // Innermost first: the tracer's work, then the driver's own records, then the calls around them.
  for (const Span& span : link.spans) {
    if (span.kind == SpanKind::Tracer)
      bill.items.book(Cause::Tracer, claims.claim({span.start, span.end}), true);
    if (span.kind == SpanKind::QueueFull) claims.claim({span.start, span.end});  // ordinary work ahead of it
  }
  for (const Cause cause : {Cause::PtxJit, Cause::HostCompile, Cause::FunctionLoad, Cause::ModuleLoad}) {
    for (const Span& span : link.spans) {
      if (cause_of(span.kind) == cause) bill.items.book(cause, claims.claim({span.start, span.end}), true);
    }
  }
  Nanos longest_load = 0;
  const auto book_call = [&](const Call& part) {
    const std::optional<Cause> cause = cause_of(part.kind);
    if (!cause) return;
    // Around a compilation, the load is mostly the compiler starting up and linking.
    const bool serves_jit =
        cause == Cause::ModuleLoad && compiles_within(link, {part.start, part.end}, definitions);
    bill.items.book(serves_jit ? Cause::PtxJit : *cause, claims.claim({part.start, part.end}), !serves_jit);
    if (serves_jit) bill.jit_binary = part.subject;
    if (part.kind == CallKind::ModuleLoad && part.subject != 0 && part.duration() > longest_load) {
      longest_load = part.duration();
      bill.binary = part.subject;
    }
  };
  std::ranges::for_each(link.nested, book_call);
  book_call(call);

  // Under CUDA_LAUNCH_BLOCKING a launch waits for its kernel.
  if (call.kind != CallKind::GraphLaunch) claims.claim(link.own_work);
  if (bill.jit_binary == 0 && bill.items.of(Cause::PtxJit) > 0) bill.jit_binary = bill.binary;
  bill.rest = claims.claim(link.interval());
  // A runtime that takes source code may finish compiling a kernel only when it is due to run.
  if (!bill.kernels.empty() && link.readying.length() >= kMillisecond) {
    bill.items.book(Cause::HostCompile, link.readying.length(), false);
    bill.interval.end = link.readying.end;
    bill.baseline = nullptr;
  }
  if (may_wait_for_device(call)) {
    const Nanos starved = call.duration() - device_busy.covered(link.interval()) - elsewhere;
    bill.rest = link.device_known ? std::clamp<Nanos>(starved, 0, bill.rest) : 0;
  }
  return bill;
}

}  // namespace coldtrace
