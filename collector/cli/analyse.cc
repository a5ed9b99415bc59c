#include "collector/cli/analyse.h"

#include <unistd.h>

#include <cstring>
#include <mutex>

#include "collector/analysis/analysis.h"
#include "collector/analysis/job/judge_jobs.h"
#include "collector/analysis/job/ranks.h"
#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/report/request_text.h"

namespace coldtrace {

namespace {

// What one file holds.
struct Part {
  Report report;
  std::map<ProcessId, Definitions> definitions;
};

// A process is taken from the first file that has it, so that a copy does not count twice.
void add_part(Part part, std::set<ProcessId>& taken, Report& whole,
              std::map<ProcessId, Definitions>* definitions) {
  std::map<size_t, size_t> indices;
  for (size_t index = 0; index < part.report.processes.size(); ++index) {
    if (!taken.insert(part.report.processes[index].id).second) continue;
    indices[index] = whole.processes.size();
    whole.processes.push_back(std::move(part.report.processes[index]));
  }
  for (Finding& finding : part.report.findings) {
    if (!indices.contains(finding.process)) continue;
    finding.process = indices[finding.process];
    whole.findings.push_back(std::move(finding));
  }
  if (definitions != nullptr) definitions->merge(part.definitions);
}

}  // namespace

Report analyse(const std::vector<std::string>& paths, const AnalysisOptions& options) {
  const std::optional<Nanos> time = parse_time(options.units.warmup_until);
  Report report{.warmup = {time, time ? "" : options.units.warmup_until},
                .deadline = options.deadline,
                .unit_names = {options.units.step, options.units.request},
                .hang_after = hang_option("--hang-after", options.units.hang_after)};
  std::mutex mutex;
  std::map<size_t, Part> parts;
  ReadOutcome outcome = read_traces_in_parallel(paths, [&](size_t file, const ReadFile& read) {
    Analysis analysis(report);
    Part part;
    read([&](Batch batch) {
      if (options.definitions != nullptr) part.definitions[batch.process].add(batch.definitions);
      analysis.consume(std::move(batch));
    });
    part.report = analysis.finish_processes();
    const std::lock_guard lock(mutex);
    parts.emplace(file, std::move(part));
  });
  std::set<ProcessId> taken;
  for (auto& [file, part] : parts) add_part(std::move(part), taken, report, options.definitions);
  judge_jobs(report);
  if (const std::string why = why_no_range_matches(report); !why.empty() && options.needs_named_ranges)
    throw std::runtime_error(why);
  report.file_flaws = std::move(outcome.flaws);
  report.skipped_files = std::move(outcome.skipped);
  if (options.aggregates_ranks) aggregate_ranks(report);
  return report;
}

void print(std::string_view text) {
  if (!write_all(STDOUT_FILENO, text))
    throw std::runtime_error(std::string("cannot write the report (") + std::strerror(errno) +
                             "); send it elsewhere");
}

}  // namespace coldtrace
