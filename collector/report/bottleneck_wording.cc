#include "collector/report/bottleneck_wording.h"

#include <fmt/format.h>

#include "collector/report/plain_text.h"

namespace coldtrace {

std::string title(const Finding& finding, const Bottleneck& detail) {
  const std::string what = finding.leading_cause() == Cause::FrequentSync
                               ? fmt::format("waits for {} single values", format_count(detail.waits))
                               : "uploads " + format_bytes(detail.uploaded);
  return fmt::format("Bottleneck: each step {}, which takes {:.0f}% of it", what, 100 * detail.share);
}

std::string evidence(const Finding& finding, const Bottleneck& /*detail*/) {
  return fmt::format("{}, {} in each of {}",
                     finding.leading_cause() == Cause::FrequentSync
                         ? "fetching them from the GPU one at a time"
                         : "other threads staging that data, and copying it before the kernels can start",
                     format_time(finding.worst), counted(finding.count, "step", "steps"));
}

}  // namespace coldtrace
