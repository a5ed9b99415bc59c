#include <unistd.h>

#include "collector/cli/analyse.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/comparison_text.h"
#include "collector/report/json_report.h"

namespace coldtrace {

int run_compare(const CompareOptions& options) {
  const Report before = analyse({options.before}, options.warmup_until);
  const Report after = analyse({options.after}, options.warmup_until);
  const Comparison comparison = compare(before, after);
  print(options.json ? json_comparison(before, after, comparison)
                     : comparison_text(before, after, comparison, wants_colour(STDOUT_FILENO)));
  return 0;
}

}  // namespace coldtrace
