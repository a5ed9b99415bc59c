#pragma once

#include <memory>

#include "collector/analysis/model/report.h"

namespace coldtrace {

class ProcessAnalysis;

// Events in, findings out, in one pass and bounded memory. It reads no clock and does no I/O, so the
// same batches give the same report, live or from a file.
class Analysis {
 public:
  // `rules` has no processes yet, but says how they are to be judged.
  explicit Analysis(Report rules = {});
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
};

}  // namespace coldtrace
