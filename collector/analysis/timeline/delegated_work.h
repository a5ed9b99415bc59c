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
  // Give it the launches of the program's own threads, as they are analysed.
  void note_own_launch(Nanos time) { own_launch_at_ = time; }
  bool was_compiling(Nanos time) const;

 private:
  struct Sample {
    Interval interval;
    StackId stack = 0;
    Interval seen;  // the part that the sample itself stands for
  };

  void close(ThreadId thread, Nanos time);

  const Definitions& definitions_;
  std::map<ThreadId, Sample> latest_;  // Each holds until its thread's next sample or call.
  std::vector<Sample> unread_;
  std::deque<Sample> backward_passes_;
  IntervalSet seen_compiling_;
  // The compiler's own calls cut its samples short, so this spans the holes between them.
  IntervalSet compiling_{policy::kCompilerPause};
  Nanos own_launch_at_ = 0;
};

}  // namespace coldtrace
