#include "collector/analysis/units/warmup.h"

#include <algorithm>

namespace coldtrace {

void WarmupEnd::observe(const Span& span) {
  if (rule_.mark.empty() || (span.kind != SpanKind::Mark && span.kind != SpanKind::Range)) return;
  Nanos& first = marks_.try_emplace(span.subject, span.start).first->second;
  first = std::min(first, span.start);
}

std::optional<Nanos> WarmupEnd::time(Nanos first_call_at, const Definitions& definitions) const {
  if (rule_.after) return std::min(first_call_at + std::min(*rule_.after, kLatestTime), kLatestTime);
  if (rule_.mark.empty()) return std::nullopt;
  Nanos earliest = kLatestTime;
  for (const auto& [name, time] : marks_) {
    if (definitions.name(name) == rule_.mark) earliest = std::min(earliest, time);
  }
  return earliest;
}

}  // namespace coldtrace
