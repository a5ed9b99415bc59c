#include "collector/cli/analyse.h"

#include <unistd.h>

#include <cstring>

#include "collector/analysis/analysis.h"
#include "collector/analysis/job/ranks.h"
#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/report/request_text.h"

namespace coldtrace {

Report analyse(const std::vector<std::string>& paths, const AnalysisOptions& options) {
  const std::optional<Nanos> time = parse_time(options.units.warmup_until);
  Analysis analysis({time, time ? "" : options.units.warmup_until}, options.deadline,
                    {options.units.step, options.units.request});
  ReadOutcome outcome = read_traces(paths, [&](Batch batch) {
    if (options.definitions != nullptr) (*options.definitions)[batch.process].add(batch.definitions);
    analysis.consume(std::move(batch));
  });
  Report report = analysis.finish();
  if (const std::string why = why_no_range_matches(report); !why.empty() && options.needs_named_ranges)
    throw std::runtime_error(why);
  report.file_flaws = std::move(outcome.flaws);
  report.skipped_files = std::move(outcome.skipped);
  if (options.folds_ranks) fold_ranks(report);
  return report;
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    throw std::runtime_error(std::string("cannot write the report (") + std::strerror(errno) +
                             "); send it elsewhere");
}

}  // namespace coldtrace
