#include "collector/analysis/cold_gap.h"

#include <algorithm>

#include "collector/analysis/claims.h"
#include "collector/analysis/cold_call.h"
#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

// With no sample to go by, more than this before a library's call may be the program's own work.
constexpr Nanos kShortLeadIn = 20 * kMillisecond;

// A part of the gap, and the sample that stands for it, if any.
struct Stretch {
  Interval interval;
  const Span* sample = nullptr;
};

std::vector<Stretch> stretches_of(const Link& link) {
  std::vector<Stretch> stretches;
  Nanos start = link.gap.start;
  for (const Span& span : link.spans) {
    if (!span.has_stack() || span.end <= start || span.end > link.gap.end) continue;
    // A thread that sleeps on is not sampled again.
    if (!stretches.empty() && stretches.back().sample->kind == SpanKind::Slept)
      start = stretches.back().interval.end = std::max(start, span.start);
    stretches.push_back({{start, span.end}, &span});
    start = span.end;
  }
  constexpr Nanos kSamplingInterval = 100 * kMillisecond;
  if (!stretches.empty() && stretches.back().sample->kind == SpanKind::Slept)
    start = stretches.back().interval.end = std::max(start, link.gap.end - kSamplingInterval);
  stretches.push_back({{start, link.gap.end}});
  return stretches;
}

struct Verdict {
  Cause cause = Cause::Unknown;
  Doing doing;
  StackId stack = 0;
  bool measured = false;
};

// What the call that ends the gap says of it.
Verdict judge_by_call(const Link& link, bool may_compile) {
  const Call& call = link.call;
  Verdict verdict{.doing = what_is_doing(link.site), .stack = call.stack};
  const Doing& doing = verdict.doing;
  const bool made = loads_made_code(call) || std::ranges::any_of(link.nested, loads_made_code);
  const bool by_compiler = !doing.compiler.empty() ||
                           (doing.library.empty() ? may_compile && call.stack != 0 : doing.library_compiles);
  if ((made && by_compiler) || (call.kind == CallKind::ModuleLoad && !doing.compiler.empty())) {
    verdict.cause = Cause::HostCompile;
  } else if (!doing.library.empty() && call.kind != CallKind::Other && call.kind != CallKind::Query &&
             is_cold(link)) {
    verdict.cause = Cause::LibraryInit;
  }
  if (verdict.cause == Cause::Unknown && doing.is_operator && is_cold(link))
    verdict.cause = Cause::LibraryInit;
  // XLA makes other calls before it loads its code. Unlike Triton's, its compiler is in no launch's stack.
  if (verdict.cause == Cause::Unknown && doing.compiles_on_workers) verdict.cause = Cause::HostCompile;
  return verdict;
}

std::string_view innermost_python(const Site& site) {
  const auto step =
      std::ranges::find_if(site.via, [](const std::string& one) { return one.ends_with(".py"); });
  return step != site.via.end() ? *step : std::string_view();
}

Verdict judge_sample(const Span& sample, const Site* site, const Link& link, const Verdict& by_call,
                     const Verdict& before) {
  if (site == nullptr) {  // Only the processor time is known.
    // A compiler that is seen at work may be waiting for processes of its own.
    if (before.measured && before.cause == Cause::HostCompile)
      return {before.cause, before.doing, before.stack};
    return sample.kind == SpanKind::Ran && by_call.cause == Cause::HostCompile ? by_call : Verdict{};
  }
  const Doing doing = what_is_doing(site);
  if (!doing.imported.empty()) return {Cause::LibraryInit, doing, sample.subject, true};
  // A running thread's stack may be cut short, and then the call knows more.
  if (sample.kind == SpanKind::Ran && by_call.cause == Cause::HostCompile && !has_place(site) &&
      has_place(link.site))
    return by_call;
  if (!doing.compiler.empty()) return {Cause::HostCompile, doing, sample.subject, true};
  const bool same_operation =
      sample.kind == SpanKind::Ran && link.site != nullptr && may_be_same_statement(site, link.site) &&
      (!by_call.doing.compiler.empty() || innermost_python(*site) == innermost_python(*link.site));
  return same_operation ? by_call : Verdict{};
}

class GapBills {
 public:
  GapBills(const Link& link, const GapContext& context) : link_(link), context_(context), claims_(link.gap) {}

  void book(Interval interval, const Verdict& verdict) {
    if (verdict.cause == Cause::Unknown || interval.length() <= 0) return;
    Bill bill{.interval = interval,
              .is_gap = true,
              .in_operator = verdict.doing.is_operator,
              .api = link_.call.api,
              .stack = link_.call.stack,
              .site_stack = verdict.stack,
              .owner = verdict.doing.owner(),
              .library = verdict.doing.imported,
              .loads_made_code = verdict.cause == Cause::HostCompile,
              .tuning = verdict.doing.tuning};
    const auto claim = [&](const Span& span) {
      return claims_.claim({std::max(span.start, interval.start), std::min(span.end, interval.end)});
    };
    for (const Span& span : link_.spans) {
      if (span.kind == SpanKind::Tracer) bill.items.book(Cause::Tracer, claim(span), true);
    }
    for (const Span& span : link_.spans) {
      const Nanos time = span.kind == SpanKind::LibraryLoad ? claim(span) : 0;
      if (time > bill.library_time && verdict.doing.imported.empty()) {
        bill.library = context_.definitions.name(span.subject);
        bill.library_time = time;
      }
      bill.items.book(Cause::LibraryInit, time, true);
    }
    const Nanos rest = std::max<Nanos>(claims_.claim(interval) - context_.booked.covered(interval), 0);
    const Nanos tuned =
        verdict.doing.compiles_on_workers ? std::min(context_.tuning.covered(interval), rest) : 0;
    bill.items.book(Cause::Autotune, tuned, true);
    bill.items.book(verdict.cause, rest - tuned, verdict.measured);
    if (!verdict.doing.imported.empty()) bill.library_time = bill.own_time();
    if (bill.own_time() > 0) bills_.push_back(std::move(bill));
  }

  std::vector<Bill> finish() {
    for (const Span& span : link_.spans) {
      if (span.kind == SpanKind::LibraryLoad && span.start >= link_.gap.start && span.end <= link_.gap.end &&
          !ran_python_within(span))
        book({span.start, span.end}, {Cause::LibraryInit, {}, link_.call.stack, true});
    }
    std::ranges::stable_sort(bills_, {}, [](const Bill& bill) { return bill.interval.start; });
    return std::move(bills_);
  }

 private:
  // With ctypes, the first symbol may be asked for long after the library has loaded.
  bool ran_python_within(const Span& load) const {
    return std::ranges::any_of(link_.spans, [&](const Span& span) {
      const Site* site = span.has_stack() ? context_.definitions.find_site(span.subject) : nullptr;
      return site != nullptr && span.end > load.start && span.end < load.end &&
             !what_is_doing(site).opens_library;
    });
  }

  const Link& link_;
  const GapContext& context_;
  Claims claims_;
  std::vector<Bill> bills_;
};

}  // namespace

std::vector<Bill> itemise_gap(const Link& link, const GapContext& context) {
  if (link.spans.empty() && link.call.stack == 0) return {};
  const Verdict by_call = judge_by_call(link, context.may_compile);
  GapBills bills(link, context);
  Verdict last;
  for (auto [interval, sample] : stretches_of(link)) {
    if (sample != nullptr) {
      last = judge_sample(*sample, context.definitions.find_site(sample->subject), link, by_call, last);
    } else if (by_call.cause == Cause::HostCompile ||
               (by_call.cause != Cause::Unknown &&
                (last.cause != Cause::Unknown || by_call.doing.is_operator ||
                 interval.length() <= kShortLeadIn))) {
      last = by_call;
    } else if (last.cause != Cause::Unknown) {
      // It ended at some time since the last sample; at the very end, if the call is part of it.
      last.measured = false;
      if (what_is_doing(link.site).compiler.empty()) interval.end -= interval.length() / 2;
    }
    interval.start = std::max(interval.start, link.gap.start + context.usual);
    bills.book(interval, last);
  }
  return bills.finish();
}

}  // namespace coldtrace
