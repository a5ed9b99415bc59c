#include "collector/analysis/first_call_bill.h"

#include <algorithm>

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
    case SpanKind::ModuleLoad:
      return Cause::ModuleLoad;
    case SpanKind::FunctionLoad:
      return Cause::FunctionLoad;
    default:
      return std::nullopt;
  }
}

// Books each moment of a call to the first item that claims it.
class Claims {
 public:
  explicit Claims(Interval whole) : whole_(whole) {}

  Nanos claim(Interval interval) {
    interval = {std::max(interval.start, whole_.start), std::min(interval.end, whole_.end)};
    if (interval.length() <= 0) return 0;
    const Nanos fresh = interval.length() - claimed_.covered(interval);
    claimed_.add({interval});
    return fresh;
  }

 private:
  Interval whole_;
  IntervalSet claimed_;
};

bool compiles_within(const std::vector<Span>& spans, Interval interval) {
  return std::ranges::any_of(spans, [interval](const Span& span) {
    return span.kind == SpanKind::JitCompile && span.end > interval.start && span.start < interval.end;
  });
}

}  // namespace

bool is_cold(const Link& link) {
  return link.call.has(Call::kFirst) || cause_of(link.call.kind) ||
         std::ranges::any_of(link.nested, [](const Call& call) { return cause_of(call.kind).has_value(); }) ||
         std::ranges::any_of(
             link.spans, [&](const Span& span) { return cause_of(span.kind) && span.end > link.call.start; });
}

Bill itemise(const Link& link, const IntervalSet& device_busy) {
  const Call& call = link.call;
  Bill bill{.interval = link.interval(),
            .baseline = link.baseline,
            .kind = call.kind,
            .api = call.api,
            .kernel = call.kind == CallKind::Launch ? call.subject : 0,
            .stack = call.stack,
            .site_stack = call.stack,
            .jit_compiled = compiles_within(link.spans, link.interval())};

  // Innermost first: the tracer's work, then the driver's own records, then the calls around them.
  Claims claims(link.interval());
  for (const Span& span : link.spans) {
    if (span.kind == SpanKind::Tracer)
      bill.items.book(Cause::Tracer, claims.claim({span.start, span.end}), true);
    if (span.kind == SpanKind::QueueFull) claims.claim({span.start, span.end});  // ordinary work ahead of it
  }
  for (const Cause cause : {Cause::PtxJit, Cause::FunctionLoad, Cause::ModuleLoad}) {
    for (const Span& span : link.spans) {
      if (cause_of(span.kind) == cause) bill.items.book(cause, claims.claim({span.start, span.end}), true);
    }
  }
  Nanos longest_load = 0;
  const auto book_call = [&](const Call& part) {
    const std::optional<Cause> cause = cause_of(part.kind);
    if (!cause) return;
    // Around a compilation, the load is mostly the compiler starting up and linking.
    const bool serves_jit = cause == Cause::ModuleLoad && compiles_within(link.spans, {part.start, part.end});
    bill.items.book(serves_jit ? Cause::PtxJit : *cause, claims.claim({part.start, part.end}), !serves_jit);
    if (part.kind == CallKind::ModuleLoad && part.subject != 0 && part.duration() > longest_load) {
      longest_load = part.duration();
      bill.binary = part.subject;
    }
  };
  std::ranges::for_each(link.nested, book_call);
  book_call(call);

  claims.claim(link.own_work);  // Under CUDA_LAUNCH_BLOCKING a launch waits for its kernel.
  bill.rest = claims.claim(link.interval());
  if (may_wait_for_device(call)) {
    bill.rest =
        link.device_known ? std::min(bill.rest, call.duration() - device_busy.covered(link.interval())) : 0;
  }
  return bill;
}

}  // namespace coldtrace
