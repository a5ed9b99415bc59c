#include "collector/analysis/episode.h"

#include <algorithm>

#include "collector/analysis/frameworks.h"

namespace coldtrace {
namespace {

constexpr uint32_t kMostSubmissionsBetweenLoads = 16;
constexpr Nanos kUsualSubmission = 20 * kMicrosecond;
constexpr Nanos kLongestBlindHole = 20 * kMillisecond;
constexpr uint32_t kFewestTrials = 2;
constexpr uint32_t kMostAlikeTrials = 12;  // PyTorch has cuDNN try ten candidates.

// An autotuner compiles and loads only because it tunes.
void book_to_tuning(Bill& bill) {
  bill.settle();
  Ledger items;
  for (const CauseShare& share : bill.items.shares()) {
    const bool compiling = share.cause == Cause::HostCompile || share.cause == Cause::ModuleLoad ||
                           share.cause == Cause::FunctionLoad;
    const bool between_loads =
        share.cause == Cause::LibraryInit && !share.measured && bill.items.of(Cause::PtxJit) == 0;
    if (compiling) bill.compiling_trials += share.time;
    items.book(compiling || between_loads ? Cause::Autotune : share.cause, share.time,
               share.measured || compiling);
  }
  bill.items = items;
}

}  // namespace

void Episodes::pass_gap(const Link& link, Nanos usual, uint64_t submissions) {
  const uint64_t by_others =
      submissions - std::exchange(submissions_, submissions) - (link.call.submits_work() ? 1 : 0);
  run_up_.observe(link, usual, by_others > 0);
  if (!open_) return;
  since_.others_submissions += by_others;
  for (const Span& span : link.spans) {
    if (span.kind == SpanKind::Tracer) since_.tracer.add({{span.start, span.end}});
    if (!span.has_stack() || span.end < open_->interval.end) continue;
    const Site* site = definitions_.find_site(span.subject);
    const Doing doing = what_is_doing(site);
    since_.elsewhere |= !may_be_same_statement(site, place_);
    // While the driver starts, the work may be on other threads.
    since_.slept |= span.kind == SpanKind::Slept && span.end - span.start > kLongestBlindHole &&
                    doing.compiler.empty() && doing.imported.empty() && !starts_driver_;
  }
}

bool Episodes::joins(const Bill& bill) const {
  const Site* site = definitions_.find_site(bill.site_stack);
  if (since_.slept) return false;
  if (bill.tuning && !bill.owner.empty() && bill.owner == open_->owner) return true;
  if (since_.elsewhere || !may_be_same_statement(site, place_)) return false;
  if (open_->tuning || bill.tuning || (open_->is_gap && bill.interval.start == open_->interval.end))
    return true;
  // A library may wait before it tries its new kernels out.
  const uint32_t most_waits = !open_->owner.empty() && !bill.is_gap && !bill.loads_made_code ? 2 : 0;
  if (since_.waits > most_waits || since_.submissions > kMostSubmissionsBetweenLoads) return false;
  const bool placed = has_place(site) && has_place(place_);
  // Once it has launched or waited, the statement may have returned, and come round again.
  const bool unfinished = placed && since_.waits == 0 && since_.submissions == 0 && open_->kernels.empty();
  if (!unfinished && bill.interval.start - open_->interval.end >
                         (since_.waits > 0 ? kLongestBlindHole / 4 : kLongestBlindHole))
    return false;
  if (!open_->owner.empty() && (bill.owner == open_->owner || bill.site_stack == 0)) return true;
  // A framework starts the driver in many calls, and launches what it has just compiled.
  const bool in_framework = placed && !site->via.empty() && open_->kernels.empty();
  return (in_framework || (open_->loads_made_code && open_->kernels.empty() && !bill.is_gap)) &&
         (starts_driver_ || bill.owner.empty() || open_->owner.empty());
}

void Episodes::extend_to(Nanos time) {
  const Interval hole{open_->interval.end, time};
  open_->trials += since_.repeats;
  if (hole.length() > 0) {
    const Nanos tracer = since_.tracer.covered(hole);
    const Nanos ordinary = open_->tuning ? 0 : kUsualSubmission * since_.submissions;
    // A thread that starts the driver for this one has booked its own calls.
    const Nanos booked = starts_driver_ ? cold_calls_.covered(hole) : 0;
    open_->items.book(Cause::Tracer, tracer, true);
    open_->items.book(open_->tuning ? Cause::Autotune : Cause::LibraryInit,
                      hole.length() - tracer - since_.ordinary_work.covered(hole) - ordinary - booked,
                      open_->tuning);
    open_->interval.end = time;
  }
  // The tracer's spans are kept, since a bill can come later than the calls that follow it.
  since_ = {.tracer = std::move(since_.tracer)};
}

void Episodes::add(Bill bill) {
  if (bill.tuning) book_to_tuning(bill);
  const Site* site = definitions_.find_site(bill.site_stack);
  const bool starts_driver = bill.items.of(Cause::DriverInit) + bill.items.of(Cause::ContextCreate) > 0;
  if (open_ && joins(bill)) {
    extend_to(bill.interval.start);
    for (Bill* part : {&*open_, &bill}) {
      if (part->rest_cause == Cause::Unknown) part->rest_cause = Cause::LibraryInit;
      part->settle();
      part->baseline = nullptr;
    }
    // It is named for its launch, or else for its longest call.
    if (!bill.is_gap && (open_->is_gap || !bill.kernels.empty() || bill.own_time() > open_->own_time()))
      std::swap(*open_, bill);
    open_->take_in(bill);
  } else {
    close();
    open_ = std::move(bill);
  }
  if (has_place(site)) place_ = site;
  starts_driver_ |= starts_driver;
}

void Episodes::note_timing(const Link& link) {
  const Doing doing = what_is_doing(link.site);
  const Key trial = std::exchange(trial_, 0);
  if (doing.may_tune) {
    const bool same_tuner = doing.tuning && open_ && open_->owner == doing.owner();
    if (open_ &&
        (since_.slept || (!same_tuner && (since_.elsewhere || !may_be_same_statement(link.site, place_)))))
      close();
    if (!open_) {
      const Nanos start = std::min(std::max(run_up_.start_of_trials(), last_end_), link.call.start);
      open_ = Bill{.interval = {start, start},
                   .api = link.call.api,
                   .stack = link.call.stack,
                   .site_stack = link.call.stack};
      place_ = link.site;
    }
    if (open_->owner.empty()) open_->owner = doing.owner();
    open_->tuning = true;
    library_tunes_ |= !doing.tuning;
    in_worker_ = !has_place(link.site);
  } else if (!open_ || !open_->tuning || since_.slept || link.site != nullptr) {
    return;
  } else if (trials_.contains(trial)) {
    // The program's own timing comes round again and again, but candidates can look alike too.
    if (++since_.repeats <= kMostAlikeTrials) since_.waits = since_.submissions = 0;
    return;
  }
  if (trial != 0) trials_.insert(trial);
  if (trial != 0) ++open_->trials;
  extend_to(link.call.end);
  if (in_worker_) worked_for_tuner_until_ = link.call.end;
}

void Episodes::pass_call(const Link& link) {
  const Call& call = link.call;
  if (call.runs_kernels())
    trial_ = make_key(trial_, call.subject, call.shape.grid[0], call.shape.grid[1], call.shape.block[0]);

  if (call.kind == CallKind::Timing) note_timing(link);
  if (!open_ || call.end <= open_->interval.end) return;

  if (!may_be_same_statement(link.site, place_)) since_.elsewhere = true;
  const bool tidies_up =
      call.kind == CallKind::Alloc || (call.kind == CallKind::Other && since_.repeats == 0);
  if (open_->tuning && tidies_up && !since_.elsewhere && since_.submissions == 0 &&
      link.gap.length() < kMillisecond)
    return extend_to(call.end);
  if (call.submits_work()) ++since_.submissions;
  if (call.completes_wait()) ++since_.waits;
  if (may_wait_for_device(call) && !open_->tuning && since_.waits <= 1)
    since_.ordinary_work.add({{call.start, call.start + device_busy_.covered(link.interval())}});
  constexpr uint32_t kMostSubmissions = 100'000;
  // A backward pass never waits, but it takes turns with the forward pass.
  const bool takes_turns =
      (in_worker_ || !has_place(place_)) &&
      std::min<uint64_t>(since_.submissions, since_.others_submissions) > kMostSubmissionsBetweenLoads;
  if (since_.waits > kMostWaitsBetweenTrials || since_.submissions > kMostSubmissions || takes_turns) close();
}

void Episodes::close() {
  if (!open_) return;
  if (library_tunes_ && open_->trials >= kFewestTrials) {
    book_to_tuning(*open_);
  } else if (library_tunes_) {  // A library that times one kernel is measuring, not choosing.
    open_->items.strike(Cause::Autotune);
  }
  last_end_ = open_->interval.end;
  emit_(std::move(*open_));
  open_.reset();
  place_ = nullptr;
  starts_driver_ = false;
  since_ = {};
  library_tunes_ = false;
  trials_.clear();
}

Episodes Episodes::diverted(std::function<void(Bill)> emit) const {
  Episodes copy = *this;
  copy.emit_ = std::move(emit);
  return copy;
}

std::optional<Interval> Episodes::tuning() const {
  return open_ && open_->tuning ? std::optional(open_->interval) : std::nullopt;
}

}  // namespace coldtrace
