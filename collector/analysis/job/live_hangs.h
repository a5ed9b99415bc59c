#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Follows the hangs of running processes, so that each is told once, and its end too.
class LiveHangs {
 public:
  struct Told {
    uint64_t number = 0;
    Peer culprit;
    std::set<ProcessId> victims;
    Nanos since = 0;  // on the clock that all these processes share
    Nanos told_at = 0;
  };
  struct News {
    Report report;                                   // with all the hangs that there are now
    std::vector<std::pair<size_t, uint64_t>> begun;  // an index into its findings, and the hang's number
    std::vector<Told> resumed;
  };

  explicit LiveHangs(std::optional<Nanos> hang_after) : hang_after_(hang_after) {}

  News review(std::vector<ProcessSummary> standings, Nanos now);
  const std::vector<Told>& current() const { return told_; }

 private:
  std::optional<Nanos> hang_after_;
  std::vector<Told> told_;
  uint64_t count_ = 0;
};

}  // namespace coldtrace
