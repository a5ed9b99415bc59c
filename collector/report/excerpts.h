#pragma once

#include "collector/analysis/model/report.h"
#include "collector/events/slices.h"

namespace coldtrace {

// What one process did in a short time.
struct Excerpt {
  Interval focus;
  Interval window;  // around it
  std::vector<Slice> slices;
  uint64_t left_out = 0;  // the shortest, and furthest from the edges of the focus
};

// Collects, in a second pass over the events, the moment of each of the first findings and a normal step.
class Excerpts {
 public:
  struct Pair {
    ProcessId process = 0;
    Excerpt moment;
    std::optional<Excerpt> normal;
  };

  explicit Excerpts(const Report& report);

  void consume(const Batch& batch);
  // In the order of the findings.
  const std::vector<Pair>& pairs() const { return pairs_; }

 private:
  void offer(const Slice& slice, Excerpt& excerpt) const;

  std::vector<Pair> pairs_;
  size_t room_ = 0;  // in each excerpt
};

}  // namespace coldtrace
