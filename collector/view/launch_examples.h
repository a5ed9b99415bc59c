#pragma once

#include "collector/view/traces.h"

namespace coldtrace {

// Two launches that show what misalignment costs. Each is the one whose time is nearest to the median of its
// kind.
struct LaunchExamples {
  std::optional<Interval> misaligned;  // on the device
  std::optional<Interval> aligned;     // from those that the finding compares with
};

// By the index of the finding. It reads the traces only if they have such a finding.
std::map<size_t, LaunchExamples> find_launch_examples(const AnalysedTraces& traces, size_t max_findings);

}  // namespace coldtrace
