#include "collector/analysis/attribution/init/cold_gap.h"

#include <algorithm>

#include "collector/analysis/attribution/init/claims.h"
#include "collector/analysis/attribution/init/cold_call.h"
#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

// A part of the gap, and the sample that stands for it, if any.
struct Stretch {
  Interval interval;
  const Span* sample = nullptr;
};

std::vector<Stretch> stretches_of(const CallContext& context) {
  std::vector<Stretch> stretches;
  Nanos start = context.gap.start;
  for (const Span& span : context.spans) {
    if (!span.has_stack() || span.end <= start || span.end > context.gap.end) continue;
    // A thread that sleeps on is not sampled again.
    if (!stretches.empty() && stretches.back().sample->kind == SpanKind::Slept)
      start = stretches.back().interval.end = std::max(start, span.start);
    stretches.push_back({{start, span.end}, &span});
    start = span.end;
  }
  if (!stretches.empty() && stretches.back().sample->kind == SpanKind::Slept)
    start = stretches.back().interval.end = std::max(start, context.gap.end - policy::kSamplingInterval);
  stretches.push_back({{start, context.gap.end}});
  return stretches;
}

struct Verdict {
  Cause cause = Cause::Unknown;
  StackRole role;
  StackId stack = 0;
  bool measured = false;
};

// What the call that ends the gap says of it.
Verdict judge_by_call(const CallContext& context, bool may_compile) {
  const Call& call = context.call;
  Verdict verdict{.role = role_of(context.site), .stack = call.stack};
  const StackRole& role = verdict.role;
  const bool made = loads_made_code(call) || std::ranges::any_of(context.nested, loads_made_code);
  const bool by_compiler = !role.compiler.empty() ||
                           (role.library.empty() ? may_compile && call.stack != 0 : role.library_compiles);
  if ((made && by_compiler) || (call.kind == CallKind::ModuleLoad && !role.compiler.empty())) {
    verdict.cause = Cause::HostCompile;
  } else if (!role.library.empty() && call.kind != CallKind::Other && call.kind != CallKind::Query &&
             (call.kind != CallKind::Alloc || call.bytes != 0) && is_cold(context)) {
    verdict.cause = Cause::LibraryInit;
  }
  if (verdict.cause == Cause::Unknown && role.is_operator && is_cold(context))
    verdict.cause = Cause::LibraryInit;
  // XLA makes other calls before it loads its code. Unlike Triton's, its compiler is in no launch's stack.
  if (verdict.cause == Cause::Unknown && role.compiles_on_workers) verdict.cause = Cause::HostCompile;
  return verdict;
}

Verdict judge_sample(const Span& sample, const Site* site, const CallContext& context, const Verdict& by_call,
                     const Verdict& before) {
  if (site == nullptr) {  // Only the processor time is known.
    // A compiler that is seen at work may be waiting for processes of its own.
    if (before.measured && before.cause == Cause::HostCompile)
      return {before.cause, before.role, before.stack};
    return sample.kind == SpanKind::Ran && by_call.cause == Cause::HostCompile ? by_call : Verdict{};
  }
  const StackRole role = role_of(site);
  if (!role.imported.empty()) return {Cause::LibraryInit, role, sample.subject, true};
  // A running thread's stack may be cut short, and then the call knows more.
  if (sample.kind == SpanKind::Ran && by_call.cause == Cause::HostCompile && !has_place(site) &&
      has_place(context.site))
    return by_call;
  if (!role.compiler.empty()) return {Cause::HostCompile, role, sample.subject, true};
  const bool same_operation =
      sample.kind == SpanKind::Ran && context.site != nullptr && may_be_same_statement(site, context.site) &&
      (!by_call.role.compiler.empty() || innermost_python(*site) == innermost_python(*context.site));
  return same_operation ? by_call : Verdict{};
}

class GapCosts {
 public:
  GapCosts(const CallContext& context, const GapFacts& facts)
      : link_(context), facts_(facts), claims_(context.gap) {}

  void add(Interval interval, const Verdict& verdict) {
    if (verdict.cause == Cause::Unknown || interval.length() <= 0) return;
    CostBreakdown cost{.interval = interval,
                       .is_gap = true,
                       .in_operator = verdict.role.is_operator,
                       .api = link_.call.api,
                       .stack = link_.call.stack,
                       .site_stack = verdict.stack,
                       .owner = verdict.role.owner(),
                       .library = verdict.role.imported,
                       .loads_made_code = verdict.cause == Cause::HostCompile,
                       .tuning = verdict.role.tuning};
    const auto claim = [&](const Span& span) {
      return claims_.claim({std::max(span.start, interval.start), std::min(span.end, interval.end)});
    };
    for (const Span& span : link_.spans) {
      if (span.kind == SpanKind::Tracer) cost.items.add(Cause::Tracer, claim(span), true);
    }
    for (const Span& span : link_.spans) {
      const Nanos time = span.kind == SpanKind::LibraryLoad ? claim(span) : 0;
      if (time > cost.library_time && verdict.role.imported.empty()) {
        cost.library = facts_.definitions.name(span.subject);
        cost.library_time = time;
      }
      cost.items.add(Cause::LibraryInit, time, true);
    }
    const Nanos rest = std::max<Nanos>(claims_.claim(interval) - facts_.counted.covered(interval), 0);
    const Nanos tuned =
        verdict.role.compiles_on_workers ? std::min(facts_.tuning.covered(interval), rest) : 0;
    cost.items.add(Cause::Autotune, tuned, true);
    cost.items.add(verdict.cause, rest - tuned, verdict.measured);
    if (!verdict.role.imported.empty()) cost.library_time = cost.own_time();
    if (cost.own_time() > 0) costs_.push_back(std::move(cost));
  }

  std::vector<CostBreakdown> finish() {
    for (const Span& span : link_.spans) {
      if (span.kind == SpanKind::LibraryLoad && span.start >= link_.gap.start && span.end <= link_.gap.end &&
          !ran_python_within(span))
        add({span.start, span.end}, {Cause::LibraryInit, {}, link_.call.stack, true});
    }
    std::ranges::stable_sort(costs_, {}, [](const CostBreakdown& cost) { return cost.interval.start; });
    return std::move(costs_);
  }

 private:
  // With ctypes, the first symbol may be asked for long after the library has loaded.
  bool ran_python_within(const Span& load) const {
    return std::ranges::any_of(link_.spans, [&](const Span& span) {
      const Site* site = span.has_stack() ? facts_.definitions.find_site(span.subject) : nullptr;
      return site != nullptr && span.end > load.start && span.end < load.end && !role_of(site).opens_library;
    });
  }

  const CallContext& link_;
  const GapFacts& facts_;
  Claims claims_;
  std::vector<CostBreakdown> costs_;
};

}  // namespace

std::vector<CostBreakdown> itemise_gap(const CallContext& context, const GapFacts& facts) {
  if (context.spans.empty() && context.call.stack == 0) return {};
  const Verdict by_call = judge_by_call(context, facts.may_compile);
  GapCosts costs(context, facts);
  Verdict last;
  for (auto [interval, sample] : stretches_of(context)) {
    if (sample != nullptr) {
      last = judge_sample(*sample, facts.definitions.find_site(sample->subject), context, by_call, last);
    } else if (by_call.cause == Cause::HostCompile ||
               (by_call.cause != Cause::Unknown &&
                (last.cause != Cause::Unknown || by_call.role.is_operator ||
                 interval.length() <= policy::kMaxUnsampledGap))) {
      last = by_call;
    } else if (last.cause != Cause::Unknown) {
      // It ended at some time since the last sample; at the very end, if the call is part of it.
      last.measured = false;
      if (role_of(context.site).compiler.empty()) interval.end -= interval.length() / 2;
    }
    interval.start = std::max(interval.start, context.gap.start + facts.usual);
    costs.add(interval, last);
  }
  return costs.finish();
}

}  // namespace coldtrace
