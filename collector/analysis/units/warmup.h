#pragma once

#include <optional>

#include "collector/analysis/model/report.h"

namespace coldtrace {

// Finds where the user's rule ends one process's warm-up.
class WarmupEnd {
 public:
  explicit WarmupEnd(WarmupRule rule) : rule_(std::move(rule)) {}

  void observe(const Span& span);
  // Empty if no rule is given, and kLatestTime if the moment has not come.
  std::optional<Nanos> time(Nanos first_call_at, const Definitions& definitions) const;

 private:
  WarmupRule rule_;
  std::map<NameId, Nanos> marks_;
};

}  // namespace coldtrace
