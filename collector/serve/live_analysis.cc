#include "collector/serve/live_analysis.h"

#include "collector/host/system.h"

namespace coldtrace {
namespace {

constexpr Nanos kReviewInterval = kSecond;
constexpr Nanos kStandingInterval = 500 * kMillisecond;
constexpr Nanos kLongStandingInterval = 2 * kSecond;
// Reviews take one part in this many of the time: those of one process with something new, and the routine
// ones of all processes together.
constexpr Nanos kRarityAfterNews = 200;
constexpr Nanos kRoutineRarity = 400;
// On an overloaded host all have something new, and reviews of each would leave no time to read events.
constexpr Nanos kRarityOfAllReviews = 10;
constexpr Nanos kLongestReviewInterval = 30 * kSecond;
constexpr Nanos kCatchUpInterval = 2500 * kMillisecond;
constexpr Nanos kAgingInterval = 120 * kSecond;
// A stall is judged once it has left the reorder window, and its step has ended.
constexpr Nanos kTimeToJudge = policy::kReorderWindow + LiveAnalysis::kBatchInterval + kSecond / 2;
// Any batch that empties rings which had overflowed is larger.
constexpr uint64_t kBacklog = 16384;

// Stalls in every step up to the latest, as when a service begins to wait for its requests after a warm-up
// that did not. Only the next steps can tell.
bool may_be_new_pace(const Finding& finding, const ProcessSummary& process) {
  const auto* spike = std::get_if<Spike>(&finding.detail);
  if (spike == nullptr || spike->occurrences == nullptr || spike->occurrences->empty() || !process.steps)
    return false;
  const std::optional<uint64_t> first = spike->occurrences->front().step;
  return first && *first < process.steps->count &&
         policy::is_nearly_all(spike->occurrences->size() + 1, process.steps->count - *first);
}

// The latest calls are not yet in the account, which would show their time as idle.
ProcessSummary as_of(ProcessSummary process, Nanos judged_until) {
  const Nanos unjudged = std::min(std::max<Nanos>(process.last_at - judged_until, 0), process.time.idle);
  process.time.idle -= unjudged;
  process.last_at -= unjudged;
  return process;
}

}  // namespace

LiveAnalysis::~LiveAnalysis() {
  --service_.analyses;
  if (recorder_ == nullptr) return;
  service_.hangs.remove(recorder_->standing().process);
  service_.findings.forget_process(recorder_->standing().process);
}

void LiveAnalysis::consume(Batch batch) {
  const Nanos now = batch.complete_until;
  if (recorder_ == nullptr) {
    recorder_ = std::make_unique<FlightRecorder>(service_.keep, kLongestReviewInterval);
    start(now);
  }
  const ProcessStatus& before = recorder_->standing().status;
  const bool ends_at_hole =
      batch.status.dropped > before.dropped &&
      batch.status.emitted - batch.status.dropped >= before.emitted - before.dropped + kBacklog;
  const bool ends_stretch = batch.status.state != ProcessState::Running;
  count(batch);
  if (const Nanos time = novelty_.latest_in(batch); time != 0) note_novelty(time);
  share_at_ = now;
  recorder_->consume(batch);
  analysis_->consume(std::move(batch));
  if (ends_stretch) return finish();
  if (now > caught_up_at_ + kCatchUpInterval) {
    analysis_->catch_up();
    caught_up_at_ = now;
  }
  // The hole would pass for a stall.
  if (ends_at_hole) return start_over(now);
  keep_to_memory_budget(now);
}

void LiveAnalysis::keep_to_memory_budget(Nanos now) {
  if (may_hang(now) || !service_.memory.must_shrink(recent_events_, monotonic_now())) return;
  start_over(now);
  service_.findings.update([](Metrics& metrics) { ++metrics.memory_resets; });
  if (std::exchange(has_lacked_memory_, true)) return;
  service_.findings.log("the analysis of " + program_ + " (pid " + std::to_string(owner_.pid) +
                        ") starts afresh whenever memory is short, and forgets earlier spikes; raise "
                        "--memory-budget");
}

void LiveAnalysis::note_novelty(Nanos time) {
  const Interval so_far = unreviewed_novelties_.value_or(Interval{time, time});
  unreviewed_novelties_ = {so_far.start, std::max(so_far.end, time)};
}

void LiveAnalysis::count(const Batch& batch) {
  const ProcessStatus& before = recorder_->standing().status;
  const ProcessStatus& after = batch.status;
  ProgramMetrics news{.dropped = after.dropped - std::min(before.dropped, after.dropped)};
  const uint64_t received = after.emitted - after.dropped;
  news.events = received - std::min(before.emitted - before.dropped, received);
  for (const Call& call : batch.calls) {
    if (call.kind != CallKind::Node && !call.has(Call::kNested) && call.repeats == 0)
      news.calls.at(static_cast<size_t>(call.kind)).add(call.duration());
  }
  service_.findings.add(program_, news);
  recent_events_ += batch.size() + batch.host_samples.size();
  events_by_time_.emplace_back(batch.complete_until, received);
  if (batch.calls.empty()) return;
  last_call_at_ = std::min(std::ranges::max(batch.calls, {}, &Call::end).end, batch.complete_until);
  has_unreviewed_calls_ = true;
}

void LiveAnalysis::start_over(Nanos now) {
  review(true);
  start(now);
  recorder_->forget_events();
  service_.memory.give_back(monotonic_now());
}

void LiveAnalysis::start(Nanos now) {
  analysis_ = std::make_unique<ProcessAnalysis>(is_warm_ ? WarmupRule{0} : WarmupRule{}, std::nullopt,
                                                service_.names);
  analysis_->consume(recorder_->standing());
  watch_.start_over();
  recent_events_ = 0;
  reviewed_at_ = now;
  age_at_ = now + kAgingInterval;
}

void LiveAnalysis::share_standing(Nanos now) {
  ProcessSummary summary = analysis_->standing(now);
  const bool is_idle =
      summary.open_unit.state == OpenUnit::State::Idle && last_call_at_ + kLongStandingInterval < now;
  // Until the next batch comes, a process at work would seem to stand still.
  const bool is_at_work = last_call_at_ + kStandingInterval > now;
  share_at_ = now + (is_idle || is_at_work ? kLongStandingInterval : kStandingInterval);
  service_.hangs.update({std::move(summary), owner_, watch_.totals()});
  if (std::optional<HangWatch::WindowOrder> order =
          service_.hangs.take_order(recorder_->standing().process)) {
    // The window must reach to now, though a process that hangs sends little.
    const Batch& standing = recorder_->standing();
    recorder_->consume({standing.process, now, standing.status});
    save_window({.ids = std::move(order->findings), .title = order->title, .is_of_startup = false});
  }
}

Nanos LiveAnalysis::review_at() const {
  if (!has_unreviewed_calls_) return kLatestTime;
  const auto after_rest = [this](Nanos rarity) {
    // From the review's end, or one that outlasts the pause would leave no time to read events.
    return reviewed_at_ + kReviewInterval + review_cost_ * rarity;
  };
  Nanos wanted =
      std::min(after_rest(kRoutineRarity * service_.analyses), reviewed_at_ + kLongestReviewInterval);
  if (unreviewed_novelties_) {
    const Nanos rested = std::min(after_rest(kRarityAfterNews), reviewed_at_ + service_.keep / 2);
    wanted = std::min(wanted, std::max(rested, unreviewed_novelties_->start + kTimeToJudge));
  }
  return std::max(wanted, after_rest(kRarityOfAllReviews * service_.analyses));
}

void LiveAnalysis::tick(Nanos now) {
  if (analysis_ != nullptr && now >= share_at_) share_standing(now);
  if (analysis_ == nullptr || now < review_at()) return;
  // Calls leave the reorder window only as batches come, and an idle process sends none.
  if (const Batch& standing = recorder_->standing(); standing.complete_until + kLongStandingInterval < now)
    analysis_->consume({standing.process, now - kSecond, standing.status});
  review(false);
  if (now >= age_at_) age();
  if (unreviewed_novelties_ && unreviewed_novelties_->end + kTimeToJudge <= now) {
    unreviewed_novelties_.reset();
  } else if (unreviewed_novelties_) {
    unreviewed_novelties_->start = std::max(unreviewed_novelties_->start, now - kTimeToJudge);
  }
  has_unreviewed_calls_ = analysis_->judged_until() < last_call_at_;
  while (!events_by_time_.empty() &&
         (!has_unreviewed_calls_ || events_by_time_.front().first <= analysis_->judged_until())) {
    events_judged_ = events_by_time_.front().second;
    events_by_time_.pop_front();
  }
  reviewed_at_ = monotonic_now();
}

void LiveAnalysis::age() {
  age_at_ = monotonic_now() + kAgingInterval;
  analysis_->age();
  recent_events_ /= 2;
  std::vector<Finding> findings;
  const ProcessSummary process = analysis_->so_far(findings);
  watch_.count_from(process, std::move(findings));
}

void LiveAnalysis::review(bool is_last) {
  const Nanos start = own_processor_time();
  std::vector<Finding> findings;
  const ProcessSummary process = is_last ? analysis_->finish(findings) : analysis_->so_far(findings);
  review_cost_ = is_last ? 0 : own_processor_time() - start;
  is_warm_ = is_warm_ || process.warm_since;
  if (!is_last && analysis_->judged_until() < last_call_at_) {
    const size_t held =
        std::erase_if(findings, [&](const Finding& one) { return may_be_new_pace(one, process); });
    if (held > 0) note_novelty(last_call_at_);
  }
  service_.findings.note_process(as_of(process, is_last ? process.last_at : analysis_->judged_until()));
  FindingWatch::News news = watch_.take_in(process, std::move(findings));
  if (!news.ids.empty()) save_window(std::move(news));
  // The other ranks may yet wait for one that has ended.
  if (process.state == ProcessState::Exited || process.state == ProcessState::Vanished) {
    service_.hangs.update({process, owner_});
  } else if (is_last) {
    service_.hangs.remove(process.id);
  }
}

void LiveAnalysis::save_window(FindingWatch::News news) {
  Window window = recorder_->window(news.worst_at - service_.keep / 4);
  if (window.standing.info) window.standing.info->facts["saved-for"] = news.title;
  service_.windows.save(std::move(window), std::move(news.ids), news.is_of_startup);
}

void LiveAnalysis::finish() {
  if (analysis_ != nullptr) review(true);
  if (recorder_ != nullptr) service_.findings.forget_process(recorder_->standing().process);
  analysis_.reset();
  recorder_.reset();
  events_by_time_.clear();
  events_judged_ = 0;
}

}  // namespace coldtrace
