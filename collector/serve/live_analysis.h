#pragma once

#include "collector/analysis/process_analysis.h"
#include "collector/serve/finding_watch.h"
#include "collector/serve/hang_watch.h"
#include "collector/serve/memory_budget.h"
#include "collector/serve/novelty_watch.h"
#include "collector/serve/window_store.h"

namespace coldtrace {

// What all clients share.
struct ServiceParts {
  FindingsStore& findings;
  WindowStore& windows;
  HangWatch& hangs;
  MemoryBudget& memory;
  Nanos keep;  // the length of a window
  UnitNames names;
  mutable std::atomic<int64_t> analyses{0};  // which share one allowance for reviews
};

// The analysis of one process with no end in sight. It reviews its findings soon after anything new, and
// otherwise now and then, and saves the window around each new one.
class LiveAnalysis {
 public:
  // While calls keep coming.
  static constexpr Nanos kBatchInterval = kSecond;

  LiveAnalysis(const ServiceParts& service, const std::string& program, Owner owner)
      : service_(service), program_(program), owner_(owner), watch_(service.findings, program, owner) {
    ++service.analyses;
  }
  LiveAnalysis(const LiveAnalysis&) = delete;
  LiveAnalysis& operator=(const LiveAnalysis&) = delete;
  ~LiveAnalysis();

  void consume(Batch batch);
  // Call by `due_at`, whether or not batches come. `now` is when the process was last looked at.
  void tick(Nanos now);
  Nanos due_at() const { return analysis_ != nullptr ? std::min(share_at_, review_at()) : kLatestTime; }
  // For the end of a stretch.
  void finish();

  // If so, the stretch must go on, since a new one would know nothing of the open step.
  bool may_hang(Nanos now) const { return analysis_ != nullptr && analysis_->may_hang(now); }
  // How many of the current stretch's events have been reviewed.
  uint64_t events_judged() const { return events_judged_; }

 private:
  void note_novelty(Nanos time);
  void count(const Batch& batch);
  void start(Nanos now);
  void start_over(Nanos now);
  void keep_to_memory_budget(Nanos now);
  Nanos review_at() const;
  void review(bool is_last);
  void age();
  void share_standing(Nanos now);
  void save_window(FindingWatch::News news);

  const ServiceParts& service_;
  std::string program_;
  Owner owner_;
  FindingWatch watch_;

  // These are for one stretch.
  std::unique_ptr<FlightRecorder> recorder_;
  std::unique_ptr<ProcessAnalysis> analysis_;
  std::deque<std::pair<Nanos, uint64_t>> events_by_time_;
  uint64_t events_judged_ = 0;
  uint64_t recent_events_ = 0;  // which stand for the memory that it holds
  NoveltyWatch novelty_;
  std::optional<Interval> unreviewed_novelties_;  // from the first to the last
  bool has_unreviewed_calls_ = false;
  Nanos last_call_at_ = 0;
  Nanos reviewed_at_ = 0;
  Nanos caught_up_at_ = 0;
  Nanos age_at_ = 0;
  Nanos share_at_ = 0;
  Nanos review_cost_ = 0;

  bool is_warm_ = false;
  bool has_lacked_memory_ = false;
};

}  // namespace coldtrace
