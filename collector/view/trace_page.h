#pragma once

#include "collector/view/traces.h"

namespace coldtrace {

struct PageOptions {
  std::string title;
  std::string command;            // that makes this page, to which --from and --to can be added
  std::optional<Interval> range;  // to show in full, on the page's axes
  // The page opens on the finding with this key, or else on that moment of the first process's clock.
  std::string finding_key;
  std::optional<Interval> moment;
};

// The page for some traces.
std::string trace_page(const AnalysedTraces& traces, const PageOptions& options);

}  // namespace coldtrace
