#pragma once

#include <unordered_set>

#include <deque>

#include "collector/analysis/attribution/init/init_log.h"
#include "collector/analysis/budget/excess.h"
#include "collector/analysis/budget/levels.h"
#include "collector/analysis/budget/recurring_costs.h"
#include "collector/analysis/budget/replay.h"
#include "collector/analysis/budget/sampled_work.h"
#include "collector/analysis/budget/step_totals.h"
#include "collector/analysis/budget/transfers.h"
#include "collector/analysis/budget/usual_steps.h"
#include "collector/analysis/budget/wake_curves.h"
#include "collector/analysis/model/account_observer.h"
#include "collector/analysis/units/idle.h"
#include "collector/analysis/units/peer_waits.h"

namespace coldtrace {

// The account of one loop. Steps wait until there are enough to tell what is usual. The ordinary ones are
// then added to the totals. Only the odd ones are kept whole, until the idle rules and initialisation have
// had their say.
class Series {
 public:
  struct Context {
    const InitLog& init;
    std::optional<Nanos> warm_since;  // if the user has given a rule
    Nanos deadline;
    Nanos longest_dispatch;
    AccountObserver* observer;  // may be null
  };

  Series(Key key, StepSource source) : key_(key), source_(source) {}

  void add(std::span<const Operation> operations, Unit step, const Context& context);
  // Judges the steps that wait. Call it before `take_stalls` at the end.
  void flush(const Context& context);
  bool holds_many() const;
  // Judges the older steps that wait, if they are enough to tell what is usual.
  void judge_older(const Context& context);
  void forget_before(Nanos time);
  // Adds the odd steps to the totals too. Initialisation must be up to date.
  std::vector<Stall> take_stalls(const Context& context);

  uint64_t count() const { return count_; }
  bool is_named() const { return source_ == StepSource::Marker; }
  bool runs_kernels() const { return launches_ > 0; }
  // What its steps would take if each were the usual one. A loop that never waits is as likely to be a
  // warm-up, or the filling of weights, and counts for less.
  double weight() const {
    return policy::is_most(bounded_steps_, count_) ? weight_ : weight_ / policy::kFarAboveUsual;
  }
  // Those that wait for the very same work as most do.
  uint64_t steps_alike() const { return steps_alike_; }
  const std::set<size_t>& lanes() const { return lanes_; }
  // kLatestTime if it never got there.
  Nanos steady_since() const { return steady_since_; }
  Nanos last_at() const { return span_.end; }
  Nanos first_step_end() const { return first_step_end_; }
  StepSummary summary(const Definitions& definitions) const;
  // Among those that have been seen with a place in the program.
  std::optional<Site> site_of_costliest_kernel(const Definitions& definitions) const;

  const Levels& levels() const { return levels_; }
  const RecurringCosts& recurring_costs() const { return recurring_; }
  const Transfers& transfers() const { return transfers_; }
  const UsualSteps& usual_steps() const { return usual_steps_; }
  const StepWaits& waits() const { return waits_; }
  const WakeCurves& wake_curves() const { return wakes_; }

 private:
  struct OddStep {
    Unit unit;
    std::shared_ptr<const UsualStep> usual;
  };
  struct KernelTotal {
    uint64_t count = 0;
    Nanos time = 0;
    Nanos error = 0;
    StackId stack = 0;
  };

  void judge(std::span<Unit> steps, const Context& context);
  void judge_first(size_t count, const Context& context);
  void note_end(const Unit& step);
  void find_warmup_end(std::span<const Unit> steps);
  void add_to_totals(const Unit& step, std::span<const Stall> stalls, const Context& context);

  Key key_;
  StepSource source_;
  std::set<size_t> lanes_;
  std::unordered_set<Key> shapes_;
  uint64_t count_ = 0;
  uint64_t launches_ = 0;
  double weight_ = 0;
  Nanos forgotten_before_ = 0;
  uint64_t bounded_steps_ = 0;
  uint64_t steps_alike_ = 0;
  Place place_;  // of the latest step that has a stack
  Interval span_{kLatestTime, 0};
  Nanos steady_since_ = kLatestTime;
  Nanos latest_start_ = kLatestTime;
  Nanos first_step_end_ = kLatestTime;
  std::vector<Unit> waiting_;
  size_t waiting_segments_ = 0;
  std::vector<OddStep> odd_;
  size_t odd_segments_ = 0;
  PeerWaits peer_waits_;
  IdleRules idle_;
  std::map<uint64_t, Nanos> ends_;
  uint64_t end_stride_ = 1;

  // After warm-up; before it; and with initialisation before it. The first that has steps gives the figures.
  std::array<StepTotals, 3> totals_;
  std::unordered_map<NameId, KernelTotal> kernels_;  // counted in timed steps with no initialisation
  uint64_t kernel_steps_ = 0;
  uint64_t missed_ = 0;
  std::deque<DeadlineMiss> misses_;
  StepSeries over_time_;
  Levels levels_;
  RecurringCosts recurring_;
  Transfers transfers_;
  SampledWork sampled_work_;
  Replay replay_;
  UsualSteps usual_steps_;
  StepWaits waits_;
  WakeCurves wakes_;
};

}  // namespace coldtrace
