#include "collector/view/launch_examples.h"

#include <ranges>

#include "collector/view/work_pairs.h"

namespace coldtrace {
namespace {

struct Wanted {
  std::string kernel;
  std::optional<uint32_t> alignment;
  Nanos time = 0;
  std::optional<Interval>* best = nullptr;
};

class ExampleSearch {
 public:
  explicit ExampleSearch(const Definitions& definitions) : definitions_(definitions) {}

  void want(const Wanted& wanted) {
    for (const auto& [id, name] : definitions_.names) {
      if (name == wanted.kernel) wanted_.emplace(id, wanted);
    }
  }

  void consume(const Batch& batch) {
    for (const Call& call : batch.calls) {
      if (call.kind != CallKind::Launch || !call.submits_work() || call.has(Call::kNested) ||
          call.correlation == 0)
        continue;
      const Launch launch{call.subject, lowest_alignment(call.pointers)};
      for (const Interval& run : pairs_.add_call(call.correlation, launch)) offer(launch, run);
    }
    for (const DeviceOp& op : batch.device_ops) {
      if (op.kind != DeviceOpKind::Kernel || op.correlation == 0) continue;
      if (const Launch* launch = pairs_.add_work(op.correlation, {op.start, op.end}))
        offer(*launch, {op.start, op.end});
    }
  }

 private:
  struct Launch {
    NameId kernel = 0;
    uint32_t alignment = 0;
  };

  void offer(const Launch& launch, Interval run) const {
    const auto [first, last] = wanted_.equal_range(launch.kernel);
    for (const auto& [kernel, wanted] : std::ranges::subrange(first, last)) {
      std::optional<Interval>& best = *wanted.best;
      if (wanted.alignment.value_or(launch.alignment) == launch.alignment &&
          (!best || std::abs(run.length() - wanted.time) < std::abs(best->length() - wanted.time)))
        best = run;
    }
  }

  const Definitions& definitions_;
  std::multimap<NameId, Wanted> wanted_;
  WorkPairs<Launch, Interval> pairs_;
};

}  // namespace

std::map<size_t, LaunchExamples> find_launch_examples(const AnalysedTraces& traces, size_t max_findings) {
  const Report& report = traces.report;
  std::map<size_t, LaunchExamples> examples;
  std::map<ProcessId, ExampleSearch> searches;
  for (size_t index = 0; index < std::min(report.findings.size(), max_findings); ++index) {
    const Finding& finding = report.findings[index];
    const auto* detail = std::get_if<Misaligned>(&finding.detail);
    const ProcessSummary& process = report.processes[finding.process];
    if (detail == nullptr || detail->fault || process.kernels == 0) continue;
    ExampleSearch& search =
        searches.try_emplace(process.id, traces.definitions_of(finding.process)).first->second;
    LaunchExamples& found = examples[index];
    if (detail->classes.empty()) {
      search.want({finding.kernel, std::nullopt, finding.worst, &found.misaligned});
      continue;
    }
    const AlignmentClass& worst = detail->classes.front();
    search.want({finding.kernel, worst.alignment, worst.time, &found.misaligned});
    // Another kernel's time would prove nothing at a glance, so only the same one is drawn beside it.
    if (detail->best_kernel.empty())
      search.want({finding.kernel, detail->best.alignment, detail->best.time, &found.aligned});
  }
  if (searches.empty()) return examples;
  traces.read([&](const Batch& batch) {
    if (const auto search = searches.find(batch.process); search != searches.end())
      search->second.consume(batch);
  });
  return examples;
}

}  // namespace coldtrace
