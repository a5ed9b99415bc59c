// The text in which `serve` keeps its findings: one JSON object a line, of which later ones replace earlier.
#pragma once

#include <span>

#include "collector/report/live_finding.h"

namespace coldtrace {

struct StoredFindings {
  std::vector<LiveFinding> findings;  // by id
  uint64_t last_id = 0;
  bool was_closed = false;
  bool is_damaged = false;  // A kill can cut the last line short, which does not count.
  bool is_of_later_release = false;
};

std::string stored_findings_text(std::span<const LiveFinding> findings, std::span<const uint64_t> withdrawn,
                                 uint64_t last_id, bool is_closed);
// A line that is damaged or cut short is passed over.
StoredFindings read_stored_findings(std::string_view text);

}  // namespace coldtrace
