#include "collector/analysis/attribution/init/init_phases.h"

#include <algorithm>

#include "collector/analysis/policy.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxKernels = 4096;

// An autotuner compiles and loads only because it tunes.
void attribute_to_tuning(CostBreakdown& cost) {
  cost.add_rest();
  TimeByCause items;
  for (const CauseShare& share : cost.items.shares()) {
    const bool compiling = share.cause == Cause::HostCompile || share.cause == Cause::ModuleLoad ||
                           share.cause == Cause::FunctionLoad;
    const bool between_loads =
        share.cause == Cause::LibraryInit && !share.measured && cost.items.of(Cause::PtxJit) == 0;
    if (compiling) cost.compiling_trials += share.time;
    items.add(compiling || between_loads ? Cause::Autotune : share.cause, share.time,
              share.measured || compiling);
  }
  cost.items = items;
}

}  // namespace

void InitPhases::pass_gap(const CallContext& context, Nanos usual, uint64_t submissions) {
  const uint64_t by_others =
      submissions - std::exchange(submissions_, submissions) - (context.call.submits_work() ? 1 : 0);
  autotune_start_.observe(context, usual, by_others > 0);
  if (!open_) return;
  since_.others_submissions += by_others;
  for (const Span& span : context.spans) {
    if (span.kind == SpanKind::Tracer) since_.tracer.add({{span.start, span.end}});
    if (!span.has_stack() || span.end < open_->interval.end) continue;
    const Site* site = definitions_.find_site(span.subject);
    const StackRole role = role_of(site);
    since_.elsewhere |= !may_be_same_statement(site, place_);
    // While the driver starts, the work may be on other threads.
    since_.slept |= span.kind == SpanKind::Slept && span.end - span.start > policy::kMaxUnsampledGap &&
                    role.compiler.empty() && role.imported.empty() && !starts_driver_;
  }
}

bool InitPhases::joins(const CostBreakdown& cost) const {
  const Site* site = definitions_.find_site(cost.site_stack);
  if (since_.slept) return false;
  if (cost.tuning && !cost.owner.empty() && cost.owner == open_->owner) return true;
  if (since_.elsewhere || !may_be_same_statement(site, place_)) return false;
  // A statement that has compiled and launched the same kernel as before has come round again.
  if (has_recompiled_ && !open_->tuning && cost.leading_cause() == Cause::HostCompile) return false;
  if (open_->tuning || cost.tuning || (open_->is_gap && cost.interval.start == open_->interval.end))
    return true;
  const uint32_t most_waits =
      !open_->owner.empty() && !cost.is_gap && !cost.loads_made_code ? policy::kMaxSetUpWaits : 0;
  if (since_.waits > most_waits || since_.submissions > policy::kMaxSubmissionsBetweenLoads) return false;
  const bool placed = has_place(site) && has_place(place_);
  // Once it has launched or waited, the statement may have returned, and come round again.
  const bool unfinished = placed && since_.waits == 0 && since_.submissions == 0 && open_->kernels.empty();
  if (!unfinished && cost.interval.start - open_->interval.end >
                         (since_.waits > 0 ? policy::kMaxSetUpGap : policy::kMaxUnsampledGap))
    return false;
  if (!open_->owner.empty() && (cost.owner == open_->owner || cost.site_stack == 0)) return true;
  // A framework starts the driver in many calls, and launches what it has just compiled.
  const bool in_framework = placed && !site->via.empty() && open_->kernels.empty();
  return (in_framework || (open_->loads_made_code && open_->kernels.empty() && !cost.is_gap)) &&
         (starts_driver_ || cost.owner.empty() || open_->owner.empty());
}

void InitPhases::extend_to(Nanos time) {
  const Interval hole{open_->interval.end, time};
  open_->trials += since_.repeats;
  if (hole.length() > 0) {
    const Nanos tracer = since_.tracer.covered(hole);
    const Nanos ordinary = open_->tuning ? 0 : policy::kUsualSubmission * since_.submissions;
    // A thread that starts the driver for this one has counted its own calls.
    const Nanos counted = starts_driver_ ? cold_calls_.covered(hole) : 0;
    open_->items.add(Cause::Tracer, tracer, true);
    open_->items.add(open_->tuning ? Cause::Autotune : Cause::LibraryInit,
                     hole.length() - tracer - since_.ordinary_work.covered(hole) - ordinary - counted,
                     open_->tuning);
    open_->interval.end = time;
  }
  // The tracer's spans are kept, since a cost can come later than the calls that follow it.
  since_ = {.tracer = std::move(since_.tracer)};
}

void InitPhases::add(CostBreakdown cost) {
  if (cost.tuning) attribute_to_tuning(cost);
  const Site* site = definitions_.find_site(cost.site_stack);
  const bool starts_driver = cost.items.of(Cause::DriverInit) + cost.items.of(Cause::ContextCreate) > 0;
  bool recompiles = false;
  for (const NameId kernel : cost.kernels) {
    recompiles |= launched_.contains(kernel);
    if (launched_.size() < kMaxKernels) launched_.insert(kernel);
  }
  if (open_ && joins(cost)) {
    extend_to(cost.interval.start);
    for (CostBreakdown* part : {&*open_, &cost}) {
      if (part->rest_cause == Cause::Unknown) part->rest_cause = Cause::LibraryInit;
      part->add_rest();
      part->baseline = nullptr;
    }
    // It is named for its launch, or else for its longest call.
    if (!cost.is_gap && (open_->is_gap || !cost.kernels.empty() || cost.own_time() > open_->own_time()))
      std::swap(*open_, cost);
    open_->take_in(cost);
  } else {
    close();
    open_ = std::move(cost);
  }
  if (has_place(site)) place_ = site;
  starts_driver_ |= starts_driver;
  has_recompiled_ |= recompiles;
}

void InitPhases::note_timing(const CallContext& context) {
  const StackRole role = role_of(context.site);
  const Key trial = std::exchange(trial_, 0);
  if (role.may_tune) {
    const bool same_tuner = role.tuning && open_ && open_->owner == role.owner();
    if (open_ &&
        (since_.slept || (!same_tuner && (since_.elsewhere || !may_be_same_statement(context.site, place_)))))
      close();
    if (!open_) {
      const Nanos start =
          std::min(std::max(autotune_start_.start_of_trials(), last_end_), context.call.start);
      open_ = CostBreakdown{.interval = {start, start},
                            .api = context.call.api,
                            .stack = context.call.stack,
                            .site_stack = context.call.stack};
      place_ = context.site;
    }
    if (open_->owner.empty()) open_->owner = role.owner();
    open_->tuning = true;
    library_tunes_ |= !role.tuning;
    in_worker_ = !has_place(context.site);
  } else if (!open_ || !open_->tuning || since_.slept || context.site != nullptr) {
    return;
  } else if (trials_.contains(trial)) {
    // The program's own timing comes round again and again, but candidates can look alike too.
    if (++since_.repeats <= policy::kMaxAlikeTrials) since_.waits = since_.submissions = 0;
    return;
  }
  if (trial != 0) trials_.insert(trial);
  if (trial != 0) ++open_->trials;
  extend_to(context.call.end);
  if (in_worker_) worked_for_tuner_until_ = context.call.end;
}

void InitPhases::pass_call(const CallContext& context) {
  const Call& call = context.call;
  if (call.runs_kernels())
    trial_ = make_key(trial_, call.subject, call.shape.grid[0], call.shape.grid[1], call.shape.block[0]);

  if (call.kind == CallKind::Timing) note_timing(context);
  if (!open_ || call.end <= open_->interval.end) return;

  if (!may_be_same_statement(context.site, place_)) since_.elsewhere = true;
  const bool tidies_up =
      call.kind == CallKind::Alloc || (call.kind == CallKind::Other && since_.repeats == 0);
  if (open_->tuning && tidies_up && !since_.elsewhere && since_.submissions == 0 &&
      context.gap.length() < policy::kMinInitWait)
    return extend_to(call.end);
  if (call.submits_work()) ++since_.submissions;
  if (call.completes_wait()) ++since_.waits;
  if (may_wait_for_device(call) && !open_->tuning && since_.waits <= 1)
    since_.ordinary_work.add({{call.start, call.start + device_busy_.covered(context.interval())}});
  constexpr uint32_t kMaxSubmissions = 100'000;
  // A backward pass never waits, but it takes turns with the forward pass.
  const bool takes_turns =
      (in_worker_ || !has_place(place_)) &&
      std::min<uint64_t>(since_.submissions, since_.others_submissions) > policy::kMaxSubmissionsBetweenLoads;
  if (since_.waits > policy::kMaxWaitsBetweenTrials || since_.submissions > kMaxSubmissions || takes_turns)
    close();
}

void InitPhases::close() {
  if (!open_) return;
  if (library_tunes_ && open_->trials >= policy::kMinTrials) {
    attribute_to_tuning(*open_);
  } else if (library_tunes_) {  // A library that times one kernel is measuring, not choosing.
    open_->items.remove(Cause::Autotune);
  }
  last_end_ = open_->interval.end;
  emit_(std::move(*open_));
  open_.reset();
  place_ = nullptr;
  starts_driver_ = false;
  has_recompiled_ = false;
  since_ = {};
  library_tunes_ = false;
  trials_.clear();
}

InitPhases InitPhases::diverted(std::function<void(CostBreakdown)> emit) const {
  InitPhases copy = *this;
  copy.emit_ = std::move(emit);
  return copy;
}

std::optional<Interval> InitPhases::tuning() const {
  return open_ && open_->tuning ? std::optional(open_->interval) : std::nullopt;
}

}  // namespace coldtrace
