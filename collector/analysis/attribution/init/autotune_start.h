#pragma once

#include "collector/analysis/policy.h"
#include "collector/analysis/timeline/call_context.h"

namespace coldtrace {

// An autotuner shows itself only when it reads a trial's time, and perhaps not at the first. This
// looks back for where it began.
class AutotuneStart {
 public:
  // `usual` is how long the thread pauses before this call anyway, and `others_worked` tells whether
  // other threads submitted work meanwhile.
  void observe(const CallContext& context, Nanos usual, bool others_worked);
  // For a call that times a kernel.
  Nanos start_of_trials() const {
    return timings_ <= policy::kMaxUnseenTimings ? chain_start_ : latest_start_;
  }

 private:
  struct Run {  // up to a wait
    Nanos start = 0;
    Nanos odd_at = 0;    // a long gap or an allocation, if there was one
    uint64_t turns = 0;  // that other threads took
  };

  std::array<Run, 3> closed_{};
  Run open_;
  uint64_t waits_since_timing_ = 0;
  bool submitted_since_timing_ = false;
  uint64_t timings_ = 0;
  Nanos chain_start_ = 0;
  Nanos latest_start_ = 0;
};

}  // namespace coldtrace
