#pragma once

#include <memory>

#include "collector/analysis/model/report.h"

namespace coldtrace {

class ProcessAnalysis;

// Events in, findings out, in one pass and bounded memory. It reads no clock and does no I/O, so the
// same batches give the same report, live or from a file.
class Analysis {
 public:
  explicit Analysis(WarmupRule warmup = {}, std::optional<Nanos> deadline = std::nullopt,
                    UnitNames names = {});
  ~Analysis();

  void consume(Batch batch);
  // About the process of the last batch, as far as it can be judged yet.
  std::vector<Finding> findings_so_far(ProcessId process);
  Report finish();

 private:
  void conclude(ProcessAnalysis& process);

  std::map<ProcessId, std::unique_ptr<ProcessAnalysis>> processes_;  // null once concluded
  std::optional<ProcessId> just_ended_;
  Report report_;
};

}  // namespace coldtrace
