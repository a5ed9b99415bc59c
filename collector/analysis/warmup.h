#pragma once

#include <optional>

#include "collector/events/batch.h"

namespace coldtrace {

// Where the user says that warm-up ends. With neither field, it ends where steady stepping starts.
struct WarmupRule {
  std::optional<Nanos> after;  // counted from each process's first call
  std::string mark;            // or the first NVTX mark or range of this name

  bool is_given() const { return after || !mark.empty(); }
};

// Finds that moment in one process.
class WarmupEnd {
 public:
  explicit WarmupEnd(WarmupRule rule) : rule_(std::move(rule)) {}

  void observe(const Span& span);
  // kLatestTime if it has not come.
  Nanos time(Nanos first_call_at, Nanos steady_since, const Definitions& definitions) const;

 private:
  WarmupRule rule_;
  std::map<NameId, Nanos> marks_;
};

}  // namespace coldtrace
