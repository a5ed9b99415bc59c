#include <unistd.h>

#include "collector/cli/analyse.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/comparison_text.h"
#include "collector/report/json_report.h"

namespace coldtrace {

int run_compare(const CompareOptions& options) {
  // Each rank is compared with itself.
  const AnalysisOptions how{.warmup_until = options.warmup_until, .folds_ranks = false};
  const Report before = analyse({options.before}, how);
  const Report after = analyse({options.after}, how);
  const Comparison comparison = compare(before, after);
  print(options.json ? json_comparison(before, after, comparison)
                     : comparison_text(before, after, comparison, wants_colour(STDOUT_FILENO)));
  return 0;
}

}  // namespace coldtrace
