#pragma once

#include <map>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/intervals.h"
#include "collector/events/batch.h"

namespace coldtrace {

// A framework hands some work to threads that hold none of the program's code: PyTorch its backward pass,
// and XLA its compiling. The Python stack of the thread that waits meanwhile says whose work that is.
class DelegatedWork {
 public:
  explicit DelegatedWork(const Definitions& definitions) : definitions_(definitions) {}

  // Give it every span and call as they come, ahead of their analysis.
  void observe(const Span& span);
  void observe(const Call& call) {
    if (!latest_.empty()) close(call.thread, call.start);
  }
  // Reads the stacks of samples up to then, which may be defined later than they are used.
  void read_until(Nanos until);

  // The stack of a thread that waited for a backward pass then, or 0.
  StackId backward_pass_at(Nanos time) const;
  bool was_compiling(Nanos time) const { return compiling_.holds(time); }

 private:
  struct Sample {
    Interval interval;
    StackId stack = 0;
  };

  void close(ThreadId thread, Nanos time);

  const Definitions& definitions_;
  std::map<ThreadId, Sample> latest_;  // Each holds until its thread's next sample or call.
  std::vector<Sample> unread_;
  std::deque<Sample> backward_passes_;
  // The compiler's own calls cut its samples short.
  IntervalSet compiling_{policy::kCompilerPause};
};

}  // namespace coldtrace
