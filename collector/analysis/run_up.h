#pragma once

#include "collector/analysis/link.h"

namespace coldtrace {

// An autotuner shows itself only when it reads a trial's time, and perhaps not at the first. This
// looks back for where it began.
class RunUp {
 public:
  // `usual` is how long the thread pauses before this call anyway, and `others_worked` tells whether
  // other threads submitted work meanwhile.
  void observe(const Link& link, Nanos usual, bool others_worked);
  // For a call that times a kernel.
  Nanos start_of_trials() const { return timings_ <= kFewTimings ? chain_start_ : latest_start_; }

 private:
  // More than these in a row are the program's own.
  static constexpr uint64_t kFewTimings = 3;

  struct Segment {  // up to a wait
    Nanos start = 0;
    Nanos odd_at = 0;    // a long gap or an allocation, if there was one
    uint64_t turns = 0;  // that other threads took
  };

  std::array<Segment, 3> closed_{};
  Segment open_;
  uint64_t waits_since_timing_ = 0;
  bool submitted_since_timing_ = false;
  uint64_t timings_ = 0;
  Nanos chain_start_ = 0;
  Nanos latest_start_ = 0;
};

// Beyond these, the program has gone back to its ordinary work.
inline constexpr uint32_t kMostWaitsBetweenTrials = 6;

}  // namespace coldtrace
