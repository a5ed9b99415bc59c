#pragma once

#include "collector/analysis/alignment/alignment.h"
#include "collector/analysis/attribution/attributor.h"
#include "collector/analysis/budget/account.h"
#include "collector/analysis/budget/requests.h"
#include "collector/analysis/budget/start_log.h"
#include "collector/analysis/detectors/first_call.h"
#include "collector/analysis/progress/open_unit_search.h"
#include "collector/analysis/timeline/collective_record.h"
#include "collector/analysis/timeline/unclaimed_ops.h"
#include "collector/analysis/units/warmup.h"

namespace coldtrace {

// The pipeline for one process: timeline, attribution, units, budgets and detectors.
class ProcessAnalysis {
 public:
  ProcessAnalysis(WarmupRule warmup, std::optional<Nanos> deadline, const UnitNames& names,
                  AccountObserver* observer = nullptr);

  void consume(Batch batch);
  // Appends this process's findings, and returns its summary.
  ProcessSummary finish(std::vector<Finding>& findings);
  // The same for the calls that have left the reorder window. More may be consumed afterwards.
  ProcessSummary so_far(std::vector<Finding>& findings);
  // These two keep `so_far` cheap, and memory level, in a run with no end. The first settles all but the
  // latest steps. The second forgets what is no longer recent, so the findings' counts and costs can fall.
  void catch_up();
  void age();
  // Only what a job needs to judge a hang, as of `now`. It is cheap while the process works, and when it has
  // done nothing since the last time.
  ProcessSummary standing(Nanos now);
  // False while it is plainly at work.
  bool may_hang(Nanos now) const;
  // Every call that ended before this has left it.
  Nanos judged_until() const { return record_.window.released_until(); }

 private:
  // What concluding changes for good, so a report in mid-run works on a copy.
  struct Results {
    InitLog init;
    FirstCalls first_calls;
    Account account;
    std::vector<StartClaim> start_claims;  // from the initialisation that has been taken
  };

  void note_end_of_standstill(const Batch& batch);
  void note_extent(Nanos start, Nanos end);
  void take_spans(const std::vector<Span>& spans);
  void take_device_ops(const std::vector<DeviceOp>& ops);
  void release(bool at_end);
  void analyse(Call& call);
  void pass_to_requests(size_t lane);
  std::optional<DeviceOp> match_with_device(const Call& call);
  Account::Context context_of(const Results& results) const;
  Nanos warm_since(const Results& results) const;
  void take_odd_units(Results& results) const;
  Results results_so_far();
  // Closes the account, and notes what is usual for the loop. It costs far less than the detectors.
  ProcessSummary summarise(Results& results);
  ProcessSummary conclude(Results& results, std::vector<Finding>& findings);
  void note_loop(const Account& account, const ProcessSummary& summary);
  OpenUnit open_unit_of(const ProcessSummary& summary, Nanos now) const;
  void add_standing(ProcessSummary& summary, Nanos now) const;

  AccountObserver* observer_;
  WarmupEnd warmup_;
  Nanos deadline_;  // of a step
  ProcessSummary summary_;
  std::optional<Nanos> warm_since_;  // by the latest conclusion
  Nanos forgotten_before_ = 0;
  bool missed_start_ = false;
  bool is_python_ = false;
  bool is_untimed_ = false;  // the latest submission
  ProgressRecord progress_;
  CollectiveRecord collectives_;
  LoopFacts loop_;
  // The latest that ended, and how many launches there had been by then.
  std::optional<std::pair<OpenUnit, uint64_t>> last_standstill_;
  std::optional<uint64_t> launches_in_loop_facts_;

  // Whichever of a submission and its device record comes first waits here for the other.
  UnclaimedOps unclaimed_ops_;
  std::unordered_map<uint32_t, Call> unanswered_launches_;
  ProcessRecord record_;
  NamedRanges ranges_;
  StartLog start_log_{record_.definitions};
  std::optional<Requests> requests_;
  std::vector<size_t> operations_passed_;     // to those, of each lane's log
  std::unordered_map<NameId, bool> kernels_;  // whether each is a collective
  Results results_{.first_calls = FirstCalls(record_.definitions)};
  Attributor attributor_{record_, results_.init};
  Alignment alignment_{record_.definitions};
};

}  // namespace coldtrace
