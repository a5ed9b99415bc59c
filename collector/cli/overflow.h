#pragma once

#include <functional>

#include "collector/analysis/analysis.h"
#include "collector/trace/flight_recorder.h"

namespace coldtrace {

// What a file still takes once it has reached its size limit: the seconds around each new finding.
class Overflow {
 public:
  // Returns the number of bytes that the window took.
  using Save = std::function<uint64_t(const Window&)>;

  // `standings` are the writer's at the limit.
  Overflow(std::map<ProcessId, Batch> standings, Save save, Analysis& analysis, uint64_t size_limit);

  // Call for each batch in this order: `keep` before the analysis gets it, and `review` after.
  void keep(const Batch& batch);
  void review(ProcessId process);

 private:
  struct Watched {
    FlightRecorder recorder{10 * kSecond};
    std::map<std::string, Nanos> worst_kept;  // by the finding's identity
    Nanos review_at = 0;
  };

  // The title of the costliest that is news, or nothing.
  std::string take_in_findings(ProcessId process, Watched& watched);

  std::map<ProcessId, Batch> standings_;
  Save save_;
  Analysis& analysis_;
  uint64_t room_;
  std::map<ProcessId, Watched> watched_;
};

}  // namespace coldtrace
