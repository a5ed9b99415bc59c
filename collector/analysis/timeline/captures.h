#pragma once

#include <optional>
#include <unordered_map>

#include "collector/analysis/stats/intervals.h"
#include "collector/events/batch.h"

namespace coldtrace {

// The threads that are capturing a graph. Their launches do not run.
class Captures {
 public:
  // Returns the whole capture, if this call ends one.
  std::optional<Interval> observe(const Call& call, const Definitions& definitions) {
    constexpr size_t kMaxCapturing = 4096;
    if (call.kind != CallKind::Other) return std::nullopt;
    const std::string api = definitions.name(call.api);
    if (api.find("StreamBeginCapture") != api.npos && call.result == 0 && since_.size() < kMaxCapturing)
      since_.try_emplace(call.thread, call.start);
    if (!api.ends_with("StreamEndCapture")) return std::nullopt;
    const auto ended = since_.extract(call.thread);
    return ended ? std::optional(Interval{ended.mapped(), call.end}) : std::nullopt;
  }
  bool holds(ThreadId thread) const { return !since_.empty() && since_.contains(thread); }

 private:
  std::unordered_map<ThreadId, Nanos> since_;
};

}  // namespace coldtrace
