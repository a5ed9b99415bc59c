#include "collector/serve/live_analysis.h"

#include "collector/host/system.h"

namespace coldtrace {
namespace {

constexpr Nanos kReviewInterval = kSecond;
constexpr Nanos kStandingInterval = 500 * kMillisecond;
// Reviews take one part in this many of the time, as long as they come while the window still holds the
// cause.
constexpr Nanos kReviewRarity = 50;
// Any batch that empties rings which had overflowed is larger.
constexpr uint64_t kBacklog = 16384;

}  // namespace

LiveAnalysis::~LiveAnalysis() {
  if (recorder_ != nullptr) hangs_.remove(recorder_->standing().process);
}

void LiveAnalysis::consume(Batch batch) {
  const Nanos now = batch.complete_until;
  if (recorder_ == nullptr) {
    recorder_ = std::make_unique<FlightRecorder>(keep_);
    start_over(now);
  }
  const ProcessStatus& before = recorder_->standing().status;
  const bool ends_at_hole =
      batch.status.dropped > before.dropped &&
      batch.status.emitted - batch.status.dropped >= before.emitted - before.dropped + kBacklog;
  const bool ends_stretch = batch.status.state != ProcessState::Running;
  count(batch);
  recorder_->consume(batch);
  analysis_->consume(std::move(batch));
  if (ends_stretch) return finish();
  if (!ends_at_hole) return;
  // The hole would pass for a stall.
  review(true);
  start_over(now);
  recorder_->forget_events();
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
  board_.add(program_, news);
  events_by_time_.emplace_back(batch.complete_until, received);
  if (batch.calls.empty()) return;
  last_call_at_ = batch.complete_until;
  has_unreviewed_calls_ = true;
}

void LiveAnalysis::start_over(Nanos now) {
  analysis_ =
      std::make_unique<ProcessAnalysis>(is_warm_ ? WarmupRule{0} : WarmupRule{}, std::nullopt, names_);
  analysis_->consume(recorder_->standing());
  watch_.start_over();
  review_at_ = now + kReviewInterval;
}

void LiveAnalysis::share_standing(Nanos now) {
  share_at_ = now + kStandingInterval;
  hangs_.update({analysis_->standing(now), owner_, watch_.totals()});
  if (std::optional<HangWatch::WindowOrder> order = hangs_.take_order(recorder_->standing().process)) {
    // The window must reach to now, though a process that hangs sends little.
    const Batch& standing = recorder_->standing();
    recorder_->consume({standing.process, now, standing.status});
    save_window(order->title, std::move(order->findings));
  }
}

void LiveAnalysis::tick(Nanos now) {
  if (analysis_ != nullptr && now >= share_at_) share_standing(now);
  if (analysis_ == nullptr || now < review_at_) return;
  // Calls leave the reorder window only as batches come, and an idle process sends none.
  if (const Batch& standing = recorder_->standing(); standing.complete_until + kSecond < now)
    analysis_->consume({standing.process, now - kSecond, standing.status});
  if (has_unreviewed_calls_) review(false);
  has_unreviewed_calls_ = analysis_->judged_until() < last_call_at_;
  while (!events_by_time_.empty() &&
         (!has_unreviewed_calls_ || events_by_time_.front().first <= analysis_->judged_until())) {
    events_judged_ = events_by_time_.front().second;
    events_by_time_.pop_front();
  }
  // From the review's end, or one that outlasts the pause would leave no time to read events.
  review_at_ = monotonic_now() + kReviewInterval + review_cost_ * kReviewRarity;
}

void LiveAnalysis::review(bool is_last) {
  const Nanos start = own_processor_time();
  std::vector<Finding> findings;
  const ProcessSummary process = is_last ? analysis_->finish(findings) : analysis_->so_far(findings);
  review_cost_ = is_last ? 0 : std::min(own_processor_time() - start, keep_ / (2 * kReviewRarity));
  is_warm_ = is_warm_ || process.warm_since;
  FindingWatch::News news = watch_.take_in(process, std::move(findings));
  if (!news.ids.empty()) save_window(news.title, std::move(news.ids));
  // The other ranks may yet wait for one that has ended.
  if (process.state == ProcessState::Exited || process.state == ProcessState::Vanished) {
    hangs_.update({process, owner_});
  } else if (is_last) {
    hangs_.remove(process.id);
  }
}

void LiveAnalysis::save_window(const std::string& title, std::vector<uint64_t> findings) {
  Window window = recorder_->window();
  if (window.standing.info) window.standing.info->facts["saved-for"] = title;
  store_.save(std::move(window), std::move(findings));
}

void LiveAnalysis::finish() {
  if (analysis_ != nullptr) review(true);
  analysis_.reset();
  recorder_.reset();
  events_by_time_.clear();
  events_judged_ = 0;
}

}  // namespace coldtrace
