#pragma once

#include "collector/serve/board.h"

namespace coldtrace {

// Follows the growing reports about one process, and tells the board only what is new in each.
class FindingWatch {
 public:
  FindingWatch(Board& board, std::string program, Owner owner)
      : board_(board), program_(std::move(program)), owner_(owner) {}

  struct News {
    std::vector<uint64_t> ids;  // of the findings that have just been logged
    std::string title;          // of the costliest
  };
  News take_in(const ProcessSummary& process, std::vector<Finding> findings);

  const RankTotals& totals() const { return totals_; }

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
  void count_costs(const ProcessSummary& process, const std::vector<Finding>& findings, ProgramMetrics& news);

  Board& board_;
  std::string program_;
  Owner owner_;
  std::map<std::string, Known> known_;
  ProgramMetrics counted_;    // the most that the current reports have shown
  RankTotals counted_steps_;  // likewise
  RankTotals totals_;
};

}  // namespace coldtrace
