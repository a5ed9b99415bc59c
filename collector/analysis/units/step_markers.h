#pragma once

#include <unordered_map>

#include "collector/analysis/stats/intervals.h"
#include "collector/events/batch.h"

namespace coldtrace {

// The steps that a program has named itself, as PyTorch's profiler does.
class StepMarkers {
 public:
  void observe(const Span& span, const Definitions& definitions) {
    constexpr size_t kMaxMarkers = 1U << 16;
    if (span.kind != SpanKind::Range) return;
    const auto [entry, is_new] = is_marker_.try_emplace(span.subject);
    if (is_new) entry->second = definitions.name(span.subject).starts_with("ProfilerStep#");
    if (!entry->second) return;
    if (markers_.size() >= kMaxMarkers) markers_.erase(markers_.begin(), markers_.begin() + kMaxMarkers / 2);
    markers_.insert(std::ranges::upper_bound(markers_, span.start, {}, &Interval::start),
                    {span.start, span.end});
  }
  // In order.
  const std::vector<Interval>& all() const { return markers_; }

 private:
  std::unordered_map<NameId, bool> is_marker_;
  std::vector<Interval> markers_;
};

}  // namespace coldtrace
