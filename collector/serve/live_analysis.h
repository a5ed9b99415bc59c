#pragma once

#include "collector/analysis/process_analysis.h"
#include "collector/serve/finding_watch.h"
#include "collector/serve/hang_watch.h"
#include "collector/serve/window_store.h"

namespace coldtrace {

// The analysis of one process with no end in sight: it reviews its findings every few seconds, and saves
// the window around each new one.
class LiveAnalysis {
 public:
  LiveAnalysis(Board& board, WindowStore& store, HangWatch& hangs, Nanos keep, const UnitNames& names,
               const std::string& program, Owner owner)
      : board_(board),
        store_(store),
        hangs_(hangs),
        keep_(keep),
        names_(names),
        program_(program),
        owner_(owner),
        watch_(board, program, owner) {}
  LiveAnalysis(const LiveAnalysis&) = delete;
  LiveAnalysis& operator=(const LiveAnalysis&) = delete;
  ~LiveAnalysis();

  void consume(Batch batch);
  // Call often, whether or not batches come.
  void tick(Nanos now);
  // For the end of a stretch.
  void finish();

  bool is_idle(Nanos now) const { return last_call_at_ + 2 * kSecond < now; }
  // If so, the stretch must go on, since a new one would know nothing of the open step.
  bool may_hang(Nanos now) const { return analysis_ != nullptr && analysis_->may_hang(now); }
  // How many of the current stretch's events have been reviewed.
  uint64_t events_judged() const { return events_judged_; }

 private:
  void count(const Batch& batch);
  void start_over(Nanos now);
  void review(bool is_last);
  void share_standing(Nanos now);
  void save_window(const std::string& title, std::vector<uint64_t> findings);

  Board& board_;
  WindowStore& store_;
  HangWatch& hangs_;
  Nanos keep_;
  const UnitNames& names_;
  std::string program_;
  Owner owner_;
  FindingWatch watch_;

  // These are for one stretch.
  std::unique_ptr<FlightRecorder> recorder_;
  std::unique_ptr<ProcessAnalysis> analysis_;
  std::deque<std::pair<Nanos, uint64_t>> events_by_time_;
  uint64_t events_judged_ = 0;
  bool has_unreviewed_calls_ = false;
  Nanos last_call_at_ = 0;
  Nanos review_at_ = 0;
  Nanos share_at_ = 0;
  Nanos review_cost_ = 0;

  bool is_warm_ = false;
};

}  // namespace coldtrace
