#pragma once

#include <span>

#include "collector/analysis/model/unit.h"
#include "collector/analysis/timeline/busy_streams.h"

namespace coldtrace {

// Lays a loop's sampled run times out on the GPU. The waits correct them: work cannot end after the wait for
// it, and a wait that goes on after the known work shows more, such as a copy.
class SampledWork {
 public:
  // The step's operations as they would be with device times, until the next call. It notes the GPU's time in
  // the step. If too few of them have an estimate, they are returned as they are.
  std::span<const Operation> lay_out(std::span<const Operation> operations, Unit& step);

 private:
  void add_launch(size_t index);
  void add_wait(size_t index);
  void shorten_to(Nanos end, size_t wait);
  void mark_hidden_time(Interval earlier_work, Unit& step) const;

  std::vector<Operation> operations_;
  BusyStreams streams_;
  size_t busy_since_ = 0;        // the launch that ended the GPU's latest idle time
  bool has_large_copy_ = false;  // since the last wait
  Nanos ends_at_ = 0;
};

}  // namespace coldtrace
