#include "collector/report/novelty.h"

#include "collector/report/wording.h"

namespace coldtrace {

std::string identity_of(const Finding& finding) {
  const bool is_spike = std::holds_alternative<Spike>(finding.detail);
  std::string identity = std::string(kind_name(finding)) + "|" +
                         std::string(cause_name(finding.leading_cause())) +
                         (finding.after_warmup ? "|warm|" : "|cold|");
  if (is_spike && strikes_anywhere(finding.leading_cause())) return identity;
  return identity + finding.api + "|" + finding.kernel + "|" + (finding.site ? place_of(*finding.site) : "");
}

}  // namespace coldtrace
