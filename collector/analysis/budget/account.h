#pragma once

#include "collector/analysis/budget/series.h"
#include "collector/analysis/timeline/lanes.h"
#include "collector/analysis/units/step_cutter.h"

namespace coldtrace {

// The one account of a process's time. A copy can be closed while the original goes on.
class Account {
 public:
  struct Context : Series::Context {
    const std::deque<StepMarker>& markers;
    const Lanes& lanes;
  };

  std::vector<LaneLog>& logs() { return logs_; }
  // Call it when that lane's log has grown.
  bool is_due(size_t lane);
  void cut(size_t lane, const Context& context);
  // The start of the oldest operation that is in no unit yet, among the lanes that were active since `since`.
  Nanos uncut_from(Nanos since) const;
  // If so, bring initialisation up to date, and call `take_odd_units`.
  bool holds_many() const;
  void take_odd_units(const Context& context);
  // Cuts and judges what is old enough, which makes closing a copy cheap.
  void catch_up(const Context& context);
  // Of the stalls before that time, it keeps only each trouble's latest serious ones.
  void forget_before(Nanos time);
  // Cuts and judges all that is left. `take_odd_units` must follow.
  void close(const Context& context);

  // Null if no loop was found.
  const Series* main_series() const;
  const std::map<Key, Series>& series() const { return series_; }
  // When steady stepping began, or kLatestTime.
  Nanos steady_since() const;
  // Of the loop that did so; likewise.
  Nanos first_step_end() const;
  // The end of the last work, or 0. Copies that follow a loop of kernels, as of a last checkpoint, hold
  // nothing up.
  Nanos last_work_at() const;
  // Between then and `last_work_at`, in the main loop's thread.
  Nanos idle_since(Nanos warm_since, const Definitions& definitions) const;

  // After `close`: in order of time, and with each lost moment in one of them only.
  std::vector<Stall> stalls(Nanos warm_since) const;
  // Stalls that were too many to keep, which are always the smallest.
  uint64_t stalls_left_out() const { return stalls_left_out_; }

 private:
  void cut(size_t lane, bool is_final, const Context& context);
  const Series* first_steady_series() const;
  void add_stretch(Unit stretch, const Context& context);
  void keep(std::vector<Stall> stalls, Key series);

  std::vector<LaneLog> logs_;
  std::vector<StepCutter> cutters_;
  std::set<Key> known_anchors_;
  std::map<Key, Series> series_;
  std::vector<Unit> stretches_;  // outside any loop, with only their segments that have excess
  std::map<size_t, std::vector<std::pair<Nanos, Nanos>>> idle_outside_loops_;  // by lane: when, and how much
  std::vector<Stall> stalls_;
  uint64_t stalls_left_out_ = 0;
  Nanos last_work_at_ = 0;
  Nanos last_kernels_at_ = 0;
};

}  // namespace coldtrace
