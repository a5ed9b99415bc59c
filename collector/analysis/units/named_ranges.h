#pragma once

#include <deque>

#include "collector/analysis/model/report.h"
#include "collector/analysis/units/range_name.h"

namespace coldtrace {

// A range that names a step.
struct StepMarker {
  Interval interval;
  ThreadId thread = 0;
};

// Sorts a process's NVTX ranges into steps, requests and others.
class NamedRanges {
 public:
  explicit NamedRanges(const UnitNames& names)
      : step_(RangeName::of_steps(names.step)), request_(RangeName::of_requests(names.request)) {}

  // True if it is a request.
  bool observe(const Span& range, const Definitions& definitions);
  bool is_request(const Span& range, const Definitions& definitions) {
    return request_.matches(range, definitions);
  }
  void forget_steps_before(Nanos time);

  // In order of their start.
  const std::deque<StepMarker>& steps() const { return steps_; }
  bool has_steps() const { return has_steps_; }
  std::vector<RangeGroup> groups() const;

 private:
  RangeGroup* group_of(const Span& range, const Definitions& definitions);

  RangeName step_;
  RangeName request_;
  std::deque<StepMarker> steps_;
  bool has_steps_ = false;
  std::map<std::string, RangeGroup> groups_;
  std::unordered_map<NameId, RangeGroup*> groups_by_name_;
};

}  // namespace coldtrace
