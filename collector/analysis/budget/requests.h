#pragma once

#include "collector/analysis/attribution/init/init_log.h"
#include "collector/analysis/budget/lane_history.h"
#include "collector/analysis/budget/step_totals.h"
#include "collector/analysis/timeline/lanes.h"

namespace coldtrace {

// The account of the requests that the user has named. A request's budget is that of the lane which served
// it, over the request's time, so requests that share a step each get all of it.
class Requests {
 public:
  struct Context {
    const Lanes& lanes;
    const InitLog& init;
  };

  explicit Requests(Nanos deadline) : deadline_(deadline) {}

  void add(Interval interval, ThreadId thread, std::string label);
  // Give it each operation as its lane's log gains it.
  void observe(size_t lane, const Operation& operation, std::span<const Segment> segments);
  // Judges the requests that ended before `time`.
  void judge_until(Nanos time, const Context& context);
  void forget_slowest_before(Nanos time) {
    std::erase_if(slowest_, [time](const Slow& one) { return one.request.interval.end < time; });
  }
  // Empty if there were none.
  std::optional<RequestSummary> summary(const Definitions& definitions) const;

 private:
  struct Range {
    Interval interval;
    ThreadId thread = 0;
    std::string label;
  };
  struct Slow {
    RequestSummary::Request request;
    StackId place = 0;
  };

  void judge(const Range& range, const Context& context);
  const LaneHistory& server_of(const Range& range, const Lanes& lanes) const;
  void note_order(const Range& range);
  bool serves_one_at_a_time() const;
  const Range* ahead_of(const Range& range) const;
  Slow explain(const Range& range, const LaneHistory& lane, const Budget& budget, const InitLog& init) const;

  Nanos deadline_;
  std::vector<LaneHistory> lanes_{1};
  size_t held_ = 0;           // by all of those, at most
  std::deque<Range> ranges_;  // in order of their end: the latest that were judged, and all that wait
  size_t judged_ = 0;

  StepTotals totals_;
  StepSeries over_time_;
  Percentiles launches_;
  std::vector<Slow> slowest_;
  uint64_t missed_ = 0;
  std::deque<DeadlineMiss> misses_;

  Percentiles alone_;         // the times of those that found the server free
  Percentiles after_others_;  // and for the rest, from the end of the one before
  uint64_t overtaken_ = 0;
};

// What was initialised is known only later, and counts as `library-init` until this is called.
void name_initialisation(RequestSummary& requests, const InitLog& init);

}  // namespace coldtrace
