#pragma once

#include "collector/analysis/job/live_hangs.h"
#include "collector/serve/findings_store.h"

namespace coldtrace {

// Looks for hangs across all the processes that the service watches, since one may wait for another. Any
// thread may use it.
class HangWatch {
 public:
  struct Standing {
    ProcessSummary process;
    Owner owner;
    RankTotals totals;
  };
  struct WindowOrder {
    std::string title;
    std::vector<uint64_t> findings;  // that the window is to be linked from
  };

  HangWatch(FindingsStore& findings_store, std::optional<Nanos> hang_after)
      : findings_store_(findings_store), hangs_(hang_after) {}

  void update(Standing standing);
  // For a process that is no longer watched, and that no other can be waiting for.
  void remove(ProcessId process);
  // Empty unless that process has just been found in a hang.
  std::optional<WindowOrder> take_order(ProcessId process);

  // Call a few times a second. It logs what is new, and brings the metrics up to date.
  void review(Nanos now);

 private:
  void post(const Report& report, const Finding& finding, uint64_t number);
  void update_metrics();

  FindingsStore& findings_store_;
  std::mutex mutex_;
  Nanos reviewed_at_ = 0;
  LiveHangs hangs_;
  std::map<ProcessId, Standing> standings_;
  std::map<ProcessId, WindowOrder> orders_;
  std::map<uint64_t, uint64_t> finding_ids_;  // by the hang's number
};

}  // namespace coldtrace
