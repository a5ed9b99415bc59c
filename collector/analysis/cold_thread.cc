#include "collector/analysis/cold_thread.h"

#include <algorithm>

#include "collector/analysis/cold_call.h"
#include "collector/analysis/cold_gap.h"
#include "collector/analysis/frameworks.h"
#include "collector/analysis/hidden_work.h"
#include "collector/analysis/part.h"

namespace coldtrace {
namespace {

constexpr size_t kLongestPrelude = 64;
constexpr size_t kMostReadying = 256;

bool is_load(CallKind kind) { return kind == CallKind::ModuleLoad || kind == CallKind::FunctionLoad; }

bool may_be_prelude(const Call& call) {
  return is_load(call.kind) || call.kind == CallKind::Init || call.kind == CallKind::Context;
}

// Some programs look their kernels up in every step. That is cold only if a first launch follows.
bool is_routine_lookup(const Link& link) {
  constexpr uint64_t kHabit = 32;
  return link.call.kind == CallKind::FunctionLoad && link.nested.empty() && link.baseline != nullptr &&
         link.waits.count() >= kHabit && 2 * link.baseline->count() >= link.waits.count() &&
         std::ranges::find(link.spans, SpanKind::FunctionLoad, &Span::kind) == link.spans.end() &&
         std::ranges::find(link.spans, SpanKind::ModuleLoad, &Span::kind) == link.spans.end();
}

Key origin_of(const Site* site) {
  if (site == nullptr || site->runtime_call.empty()) return 0;
  return make_key(std::hash<std::string>()(site->line != 0 ? site->file : site->runtime_call), site->line);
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
  last.items.book(last.leading_cause(), other, false);
  last.items.book(Cause::Tracer, tracer, true);
  last.interval.end = link.gap.end;
  return true;
}

// No record covers what the driver does in a launch for code that is new to the context.
Cause cause_of_launch(const Bill& bill, const Link& link) {
  constexpr Nanos kTooSlowForAKernel = 2 * kMillisecond;
  const Nanos load = bill.items.of(Cause::ModuleLoad);
  const bool own_kernel = has_place(link.site) && link.site->via.empty();
  if (own_kernel && bill.rest >= std::max(kTooSlowForAKernel, 2 * load)) return Cause::DeviceRuntime;
  return load > 0 ? Cause::ModuleLoad : Cause::FunctionLoad;
}

void pass_on(Bill bill, Episodes& episodes) {
  if (!bill.is_routine &&
      (bill.own_time() + bill.rest >= kSmallestStall || !bill.kernels.empty() || bill.loads_made_code))
    episodes.add(std::move(bill));
}

}  // namespace

ColdThread::ColdThread(FirstCalls& first_calls, const Definitions& definitions,
                       const IntervalSet& device_busy, const Errands& errands)
    : first_calls_(first_calls),
      definitions_(definitions),
      device_busy_(device_busy),
      errands_(errands),
      episodes_(definitions, device_busy, first_calls.cold_calls(),
                [this](Bill bill) { hand_over(std::move(bill), first_calls_); }) {}

void ColdThread::hand_over(Bill bill, FirstCalls& to) const {
  const Nanos middle = bill.interval.start + bill.interval.length() / 2;
  if (works_for_compiler(middle)) return;
  if (!has_place(definitions_.find_site(bill.site_stack))) {
    if (const StackId caller = errands_.backward_pass_at(middle)) bill.site_stack = caller;
  }
  to.keep(std::move(bill));
}

bool ColdThread::observe(const Link& link, const DeviceOp* work) {
  const std::optional<size_t> holdup = first_calls_.observe(link, work);
  const Key origin = origin_of(link.site);
  has_stack_ = has_stack_ || link.site != nullptr;
  has_own_code_ = has_own_code_ || has_place(link.site);
  if (!prelude_.empty() && (!continues(link.call, origin, prelude_.back()) ||
                            prelude_.size() >= kLongestPrelude || !bridge_gap(link, prelude_.back()))) {
    flush_prelude();
  }
  const Nanos usual = usual_gap(link);
  episodes_.pass_gap(link, usual, first_calls_.submissions());
  if (prelude_.empty() && link.gap.length() >= kShortestColdGap) observe_gap(link, usual);
  const bool booked = (!prelude_.empty() || is_cold(link)) && observe_call(link, origin, holdup);
  episodes_.pass_call(link);
  const bool is_worker = works_for_compiler(link.call.start);
  if (const std::optional<Interval> tuning = episodes_.tuning()) {
    first_calls_.note_tuning(*tuning);
    if (!works_for_compiler(tuning->end)) first_calls_.note_cold_call(*tuning);
  }
  return booked || is_worker;
}

Nanos ColdThread::usual_gap(const Link& link) {
  if (!std::exchange(just_waited_, link.call.completes_wait())) return 0;
  const std::optional<Norm> norm = link.gap.length() >= kSmallestStall ? pauses_.settled() : std::nullopt;
  if (link.call.kind != CallKind::ModuleLoad) pauses_.add(link.gap.length());
  return norm ? norm->median : 0;
}

void ColdThread::observe_gap(const Link& link, Nanos usual) {
  for (Bill& bill : itemise_gap(link, {definitions_, first_calls_.cold_calls(), first_calls_.tuning(), usual,
                                       first_calls_.may_compile()})) {
    first_calls_.note_cold(bill.interval);
    episodes_.add(std::move(bill));
  }
}

bool ColdThread::observe_call(const Link& link, Key origin, std::optional<size_t> holdup) {
  const Call& call = link.call;
  std::erase_if(readying_, [&](Interval one) { return one.end <= call.start; });
  Bill bill = itemise_call(link, readying_, device_busy_, definitions_);
  bill.origin = origin;
  if (bill.interval.end > call.end && readying_.size() < kMostReadying) readying_.push_back(link.readying);
  if (is_routine_lookup(link)) {
    bill.is_routine = true;
    prelude_.push_back(std::move(bill));
    return false;
  }
  if (!call.has(Call::kFirst)) std::erase_if(prelude_, [](const Bill& one) { return one.is_routine; });
  if (holdup) bill.holdups.push_back(*holdup);
  const auto is_slow = [](const Bill& one) { return one.own_time() >= kSmallestStall; };
  const bool matters = call.has(Call::kFirst) || is_slow(bill) || std::ranges::any_of(prelude_, is_slow);
  if (is_slow(bill) && !works_for_compiler(call.start)) first_calls_.note_cold_call(bill.interval);
  // A first use that was quick is no reason to set its step aside.
  if (matters && (call.runs_kernels() || call.duration() >= kSmallestSpike))
    first_calls_.note_cold(bill.interval);

  if (may_be_prelude(call)) {
    if (!prelude_.empty() && origin != 0 && origin == prelude_.back().origin) {
      bill.take_in(prelude_.back());
      prelude_.pop_back();
    }
    prelude_.push_back(std::move(bill));
    return matters;
  }
  for (const Bill& earlier : prelude_) bill.take_in(earlier);
  prelude_.clear();
  if (bill.rest_cause == Cause::FunctionLoad) bill.rest_cause = cause_of_launch(bill, link);
  // Or else it is a program that looks its kernel up before every launch.
  if (matters) pass_on(std::move(bill), episodes_);
  return matters;
}

void ColdThread::flush_prelude() {
  for (Bill& bill : prelude_) pass_on(std::move(bill), episodes_);
  prelude_.clear();
}

bool ColdThread::is_programs_own(const Step& step) const {
  return !first_calls_.was_tuning(step.interval) && !works_for_compiler(step.interval.start) &&
         (step.style == StepStyle::Repeats || step.interval.start > episodes_.worked_for_tuner_until());
}

void ColdThread::finish() {
  flush_prelude();
  episodes_.close();
}

void ColdThread::preview(FirstCalls& copy, Nanos time) const {
  Episodes episodes = episodes_.diverted([&](Bill bill) {
    if (bill.interval.end < time) hand_over(std::move(bill), copy);
  });
  for (const Bill& bill : prelude_) pass_on(bill, episodes);
  episodes.close();
}

}  // namespace coldtrace
