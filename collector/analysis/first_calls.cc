#include "collector/analysis/first_calls.h"

#include <algorithm>
#include <span>

#include "collector/analysis/hidden_work.h"

namespace coldtrace {
namespace {

constexpr Nanos kSmallestStall = 100 * kMicrosecond;
constexpr Nanos kSmallestFinding = 500 * kMicrosecond;
constexpr Nanos kWarningAtStart = 5 * kMillisecond;
constexpr Nanos kWarningAfterWarmup = kMillisecond;
constexpr size_t kLongestPrelude = 64;
constexpr size_t kMostBills = 16384;

Nanos own_time(const Ledger& items) { return items.total() - items.of(Cause::Tracer); }

Cause leading_cause(const Ledger& items) {
  for (const CauseShare& share : items.shares()) {
    if (share.cause != Cause::Tracer) return share.cause;
  }
  return Cause::Unknown;
}

bool is_load(CallKind kind) { return kind == CallKind::ModuleLoad || kind == CallKind::FunctionLoad; }

bool may_be_prelude(const Call& call) {
  return is_load(call.kind) || call.kind == CallKind::Init || call.kind == CallKind::Context;
}

Key origin_of(const Call& call, const Definitions& definitions) {
  const auto found = call.stack != 0 ? definitions.sites.find(call.stack) : definitions.sites.end();
  if (found == definitions.sites.end() || found->second.runtime_call.empty()) return 0;
  const Site& site = found->second;
  return make_key(std::hash<std::string>()(site.line != 0 ? site.file : site.runtime_call), site.line);
}

// Where no stack settles it: any runtime call may start the driver, but only a launch loads code
// ahead of itself.
bool continues(const Call& call, Key origin, const Bill& last) {
  if (origin != 0 && origin == last.origin) return true;
  if (last.kind == CallKind::Init) return is_load(call.kind) || call.has(Call::kRuntime);
  return is_load(last.kind) && (is_load(call.kind) || call.kind == CallKind::Launch);
}

// Extends the last bill over the gap that follows it, if that is too short for the program to have
// had a say in it.
bool bridge_gap(const Link& link, Bill& last) {
  const Nanos tracer = time_in(link.spans, SpanKind::Tracer, link.gap);
  const Nanos other = link.gap.length() - tracer;
  if (other > (last.kind == CallKind::Init ? 5 * kMillisecond : kMillisecond)) return false;
  last.items.book(leading_cause(last.items), other, false);
  last.items.book(Cause::Tracer, tracer, true);
  last.interval.end = link.gap.end;
  return true;
}

void absorb(std::span<const Bill> prelude, Bill& bill) {
  Nanos longest = bill.interval.length();
  Nanos longest_load = 0;
  for (const Bill& earlier : prelude) {
    const Nanos length = earlier.interval.length();
    if (earlier.site_stack != 0 && (length > longest || bill.site_stack == 0)) {
      bill.site_stack = earlier.site_stack;
      longest = length;
    }
    if (earlier.binary != 0 && length > longest_load) {
      bill.binary = earlier.binary;
      longest_load = length;
    }
    bill.items.add(earlier.items);
    bill.jit_compiled = bill.jit_compiled || earlier.jit_compiled;
  }
  bill.interval.start = prelude.front().interval.start;
}

std::optional<Nanos> typical_of(const Bill& bill) {
  if (bill.baseline == nullptr || bill.baseline->count() == 0) return std::nullopt;
  return bill.baseline->early().median;
}

// Adds what the call spent beyond its items and its ordinary cost.
Ledger settle(const Bill& bill) {
  Ledger items = bill.items;
  const std::optional<Nanos> typical = typical_of(bill);
  const Nanos excess = bill.rest - typical.value_or(0);
  if (bill.kind == CallKind::Launch) {
    items.book(Cause::FunctionLoad, excess, false);
  } else if (typical ? excess > *typical : bill.kind == CallKind::GraphLaunch || own_time(items) > excess) {
    // A lone large allocation or copy is slow by nature, so it takes later ones to call it a stall.
    items.book(Cause::Unknown, excess, false);
  }
  return items;
}

}  // namespace

bool FirstCalls::observe(const Link& link, Prelude& prelude, const IntervalSet& device_busy,
                         const Definitions& definitions) {
  if (link.call.submits_work()) last_work_at_ = std::max(last_work_at_, link.call.end);
  const Key origin = origin_of(link.call, definitions);
  if (!prelude.empty() && (!continues(link.call, origin, prelude.back()) ||
                           prelude.size() >= kLongestPrelude || !bridge_gap(link, prelude.back()))) {
    flush(prelude);
  }
  if (prelude.empty() && !is_cold(link)) return false;

  Bill bill = itemise(link, device_busy);
  bill.origin = origin;
  const bool matters = link.call.has(Call::kFirst) || own_time(bill.items) >= kSmallestStall ||
                       std::ranges::any_of(prelude, [](const Bill& earlier) {
                         return own_time(earlier.items) >= kSmallestStall;
                       });
  if (may_be_prelude(link.call)) {
    if (!prelude.empty() && origin != 0 && origin == prelude.back().origin) {
      absorb({&prelude.back(), 1}, bill);
      prelude.pop_back();
    }
    prelude.push_back(bill);
  } else if (matters) {
    if (!prelude.empty()) absorb(prelude, bill);
    prelude.clear();
    keep(bill);
  } else {
    prelude.clear();  // A program may look its kernel up before every launch.
  }
  return matters;
}

void FirstCalls::flush(Prelude& prelude) {
  for (const Bill& bill : prelude) keep(bill);
  prelude.clear();
}

void FirstCalls::keep(const Bill& bill) {
  if (own_time(bill.items) + bill.rest >= kSmallestStall) bills_.push_back(bill);
}

void FirstCalls::compact(Nanos steady_since) {
  if (bills_.size() > kMostBills) fold(steady_since);
}

void FirstCalls::fold(Nanos steady_since) {
  std::vector<Interval> stalls;
  for (const Bill& bill : bills_) {
    const Ledger items = settle(bill);
    const bool is_teardown = bill.interval.start > last_work_at_ && own_time(bill.items) == 0;
    if (own_time(items) < kSmallestStall || is_teardown) continue;
    stalls.push_back(bill.interval);
    Cause cause = leading_cause(items);
    if (cause == Cause::FunctionLoad) cause = Cause::ModuleLoad;
    const bool by_binary = cause == Cause::ModuleLoad || cause == Cause::PtxJit;
    Group& group = groups_[{bill.interval.start > steady_since, cause, by_binary ? bill.binary : bill.api}];
    group.items.add(items);
    ++group.count;
    group.first_at = std::min(group.first_at, bill.interval.start);
    group.jit_compiled = group.jit_compiled || bill.jit_compiled;
    if (items.total() > group.worst_lost) {
      group.worst = bill;
      group.worst_lost = items.total();
    }
  }
  stalls_.add(std::move(stalls));
  bills_.clear();
}

std::vector<Finding> FirstCalls::findings(Nanos steady_since, const Definitions& definitions) {
  fold(steady_since);
  std::vector<Finding> findings;
  for (const auto& [key, group] : groups_) {
    const Nanos own = own_time(group.items);
    if (own < kSmallestFinding) continue;
    const bool after_warmup = std::get<bool>(key);
    const bool serious = own >= (after_warmup ? kWarningAfterWarmup : kWarningAtStart);
    const bool explained = std::get<Cause>(key) != Cause::Unknown;
    findings.push_back({
        .detail = FirstCall{definitions.name(group.worst.binary),
                            group.items.of(Cause::PtxJit) > 0 && !group.jit_compiled},
        .severity = serious && (explained || own >= kWarningAtStart) ? Severity::Warning : Severity::Info,
        .api = definitions.call_name(group.worst.api, group.worst.stack),
        .kernel = definitions.name(group.worst.kernel),
        .site = definitions.site(group.worst.site_stack),
        .count = group.count,
        .lost = group.items.total(),
        .worst = group.worst.interval.length(),
        .typical = typical_of(group.worst),
        .first_at = group.first_at,
        .after_warmup = after_warmup,
        .causes = group.items.shares(),
    });
  }
  return findings;
}

}  // namespace coldtrace
