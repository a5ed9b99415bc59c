#include <fmt/format.h>

#include "collector/analysis/analysis.h"
#include "collector/analysis/model/account_observer.h"
#include "collector/cli/analyse.h"
#include "collector/cli/new_file.h"
#include "collector/cli/outline.h"
#include "collector/cli/parquet.h"
#include "collector/cli/terminal.h"
#include "collector/cli/trace_files.h"
#include "collector/cli/verbs.h"
#include "collector/otlp/spans.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

// Passes the steps of one process's main loop to an exporter.
class StepWriter : public AccountObserver {
 public:
  StepWriter(Exporter& exporter, const Outline::Process& process, Key series)
      : exporter_(exporter), process_(process), series_(series) {}

  void add_step(Key series, const Unit& step, const Budget& budget, bool is_warm) override {
    if (series != series_) return;
    Outline::Step row{step.index, step.interval.start, step.time(), step.interval.length() - step.time(),
                      is_warm};
    for (size_t category = 0; category < budget.size(); ++category) {
      if (budget[category] > 0) row.budget.emplace_back(kCategoryNames[category], budget[category]);
    }
    exporter_.write_step(row, process_);
  }
  void add_stretch(const Unit& /*stretch*/) override {}
  void add_initialisation(Interval /*interval*/, Cause /*cause*/, StackId /*stack*/) override {}

 private:
  Exporter& exporter_;
  const Outline::Process& process_;
  Key series_;
};

// The report has only the steps' totals, so for each step the analysis runs again.
void write_events(const std::vector<std::string>& paths, const Report& report, const Outline& outline,
                  Exporter& exporter) {
  std::map<ProcessId, StepWriter> writers;
  for (const ProcessSummary& process : report.processes) {
    if (process.steps && exporter.takes_steps())
      writers.try_emplace(process.id, exporter, outline.processes.at(process.id), process.steps->key);
  }
  Analysis analysis({.warmup = report.warmup, .unit_names = {.step = report.unit_names.step}},
                    [&](ProcessId process) { return &writers.at(process); });
  read_traces(paths, [&](Batch batch) {
    const auto process = outline.processes.find(batch.process);
    if (process == outline.processes.end()) return;
    if (writers.contains(batch.process)) analysis.consume(batch);
    for (Span& span : batch.spans) span.text = printable(span.text);
    exporter.write(batch, process->second);
  });
  analysis.finish_processes();
  exporter.finish();
}

// The same for the same processes, whatever their files are called.
std::string run_id_of(const Outline& outline) {
  Key key = 0;
  for (const auto& [id, process] : outline.processes) key = make_key(key, id);
  // The letter keeps readers from taking it for a number.
  return fmt::format("r{:016x}", key);
}

}  // namespace

int run_export(const ExportOptions& options) {
  std::optional<ParquetDataSet> data_set;
  options.format == "parquet" ? void(data_set.emplace(options.output))
                              : check_output(options.output, options.force, options.paths);
  std::map<ProcessId, Definitions> definitions;
  const Report report = analyse(
      options.paths, {.units = options.units, .aggregates_ranks = false, .definitions = &definitions});
  const Outline outline = outline_of(report, std::move(definitions));
  const auto write = [&](const std::string& path) {
    write_events(options.paths, report, outline,
                 *(options.format == "perfetto" ? export_to_perfetto : export_to_sqlite)(path, outline));
  };
  if (data_set) {
    data_set->add(run_id_of(outline), options.force, write);
  } else if (options.format == "otlp") {
    write_new_file(options.output, otlp_spans(report));
  } else {
    write_new_file(options.output, write);
  }
  for (const std::string& gap : coverage_of(report).gaps) say("incomplete: " + gap);
  say("wrote " + options.output +
      (data_set                       ? " with run=" + run_id_of(outline)
       : options.format == "perfetto" ? "; open it in Perfetto's UI"
                                      : ""));
  return 0;
}

}  // namespace coldtrace
