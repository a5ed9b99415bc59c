#include <unistd.h>

#include "collector/cli/analyse.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/comparison_text.h"
#include "collector/report/json_report.h"
#include "collector/report/verdict_wording.h"

namespace coldtrace {

int run_compare(const CompareOptions& options) {
  const std::optional<double> allowed = percent_option("--fail-if-slower", options.fail_if_slower);
  // Each rank is compared with itself.
  const AnalysisOptions how{.units = options.units, .aggregates_ranks = false};
  const Report before = analyse({options.before}, how);
  const Report after = analyse({options.after}, how);
  const Comparison comparison = compare(before, after);
  print(options.json ? json_comparison(before, after, comparison)
                     : comparison_text(before, after, comparison, wants_colour(STDOUT_FILENO)));
  const Verdict& verdict = comparison.verdict;
  if (!allowed) return 0;
  if (!verdict.is_comparable())
    throw std::runtime_error("--fail-if-slower cannot judge: " + why_unclear(verdict, before.unit_word()));
  return verdict.is_slower_by(*allowed) ? kExitFailedCheck : 0;
}

}  // namespace coldtrace
