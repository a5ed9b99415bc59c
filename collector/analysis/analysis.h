#pragma once

#include <functional>
#include <memory>

#include "collector/analysis/model/report.h"

namespace coldtrace {

class AccountObserver;
class ProcessAnalysis;

// Events in, findings out, in one pass and bounded memory. It reads no clock and does no I/O, so the
// same batches give the same report, live or from a file.
class Analysis {
 public:
  using ObserverOf = std::function<AccountObserver*(ProcessId)>;

  // `rules` has no processes yet, but says how they are to be judged.
  explicit Analysis(Report rules = {}, ObserverOf observer_of = {});
  ~Analysis();

  void consume(Batch batch);
  // About the process of the last batch, as far as it can be judged yet.
  std::vector<Finding> findings_so_far(ProcessId process);
  // False while every process is plainly at work.
  bool may_hang(Nanos now) const;
  // What a live search for hangs needs, of the processes that run and of the ranks that have ended.
  std::vector<ProcessSummary> standings(Nanos now);
  Report finish();
  // For a part of the traces. What needs all of them is left to judge_jobs.
  Report finish_processes();

 private:
  void conclude(ProcessAnalysis& process);

  std::map<ProcessId, std::unique_ptr<ProcessAnalysis>> processes_;  // null once concluded
  std::optional<ProcessId> just_ended_;
  Report report_;
  ObserverOf observer_of_;
};

}  // namespace coldtrace
