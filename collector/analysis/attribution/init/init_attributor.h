#pragma once

#include "collector/analysis/attribution/init/init_log.h"
#include "collector/analysis/attribution/init/init_phases.h"
#include "collector/analysis/timeline/delegated_work.h"

namespace coldtrace {

// Finds the cold time of one thread, and hands its costs to InitLog.
class InitAttributor {
 public:
  InitAttributor(InitLog& log, const Definitions& definitions, const IntervalSet& device_busy,
                 const DelegatedWork& delegated);
  InitAttributor(const InitAttributor&) = delete;
  InitAttributor& operator=(const InitAttributor&) = delete;

  // True if the call is one of initialisation.
  bool observe(const CallContext& context, const DeviceOp* work);
  void finish();
  // Gives `copy` the costs that finish() would, if they ended before `time`. It stays open to more calls.
  void preview(InitLog& copy, Nanos time) const;
  bool has_own_code() const { return has_own_code_; }
  // True if its stacks have shown a framework's code alone.
  bool is_framework_thread() const { return has_stack_ && !has_own_code_; }
  // True if it then worked for a compiler or an autotuner that another thread waited for.
  bool works_for_framework(Nanos time) const;

 private:
  Nanos usual_gap(const CallContext& context);
  void observe_gap(const CallContext& context, Nanos usual);
  bool observe_call(const CallContext& context, Key origin, std::optional<size_t> block);
  void flush_prelude();
  void hand_over(CostBreakdown cost, InitLog& to) const;
  // If so, its time is counted by the thread that waits for the compiler.
  bool works_for_compiler(Nanos time) const { return !has_own_code_ && delegated_.was_compiling(time); }

  InitLog& log_;
  const Definitions& definitions_;
  const IntervalSet& device_busy_;
  const DelegatedWork& delegated_;
  InitPhases phases_;
  // One call of the program's may reach us as several of the driver's. So cold driver calls wait
  // here, to join the call that follows at once if they were made on its behalf.
  std::vector<CostBreakdown> prelude_;
  RecentTimes pauses_;  // after a wait
  bool has_stack_ = false;
  bool has_own_code_ = false;
  bool just_waited_ = false;
  std::vector<Interval> readying_;  // counted to launches, and not yet over
};

}  // namespace coldtrace
