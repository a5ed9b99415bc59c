#include <unistd.h>

#include "collector/cli/analyse.h"
#include "collector/cli/terminal.h"
#include "collector/cli/verbs.h"
#include "collector/report/json_report.h"
#include "collector/report/text_report.h"

namespace coldtrace {

int run_report(const ReportOptions& options) {
  const Report report = analyse(options.paths, {options.units, time_option("--deadline", options.deadline)});
  print(options.json ? json_report(report)
                     : text_report(report, {options.all, wants_colour(STDOUT_FILENO), options.paths}));
  return 0;
}

}  // namespace coldtrace
