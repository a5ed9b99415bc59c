#pragma once

#include "collector/serve/findings_store.h"

namespace coldtrace {

// Follows the growing reports about one process, and tells the store only what is new in each.
class FindingWatch {
 public:
  FindingWatch(FindingsStore& findings_store, std::string program, Owner owner)
      : findings_store_(findings_store), program_(std::move(program)), owner_(owner) {}

  struct News {
    std::vector<uint64_t> ids;     // of the findings that have just been logged
    std::string title;             // of the costliest
    Nanos worst_at = kLatestTime;  // the earliest of their worst moments
    bool is_of_startup = true;
  };
  News take_in(const ProcessSummary& process, std::vector<Finding> findings);

  const RankTotals& totals() const { return totals_; }

  // For a report that follows the last at once, but has forgotten some of the past.
  void count_from(const ProcessSummary& process, std::vector<Finding> findings);
  // For when the next report starts from nothing. What has been logged stays logged.
  void start_over();

 private:
  struct Known {
    uint64_t id = 0;
    Nanos worst = 0;     // when it was logged
    uint64_t count = 0;  // in the current reports
    bool has_period = false;
  };

  std::string entry_of(const Finding& finding, const std::vector<Finding>& all);
  std::map<std::string, uint64_t> select(const ProcessSummary& process, std::vector<Finding>& findings,
                                         ProgramMetrics& news);
  void count_costs(const ProcessSummary& process, const std::vector<Finding>& findings, ProgramMetrics& news);

  FindingsStore& findings_store_;
  std::string program_;
  Owner owner_;
  std::map<std::string, Known> known_;
  ProgramMetrics counted_;    // the most that the current reports have shown
  RankTotals counted_steps_;  // likewise
  RankTotals totals_;
};

}  // namespace coldtrace
