#include "collector/analysis/analysis.h"

#include <algorithm>
#include <numeric>

#include "collector/analysis/job/peers.h"
#include "collector/analysis/process_analysis.h"

namespace coldtrace {
namespace {

// Puts the processes in the order in which they began, whatever the order in which they ended.
void order_processes(Report& report) {
  std::vector<size_t> order(report.processes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t index) {
    return std::pair(report.processes[index].info.started_at_realtime, report.processes[index].first_at);
  });
  std::vector<size_t> new_index(order.size());
  std::vector<ProcessSummary> ordered;
  for (const size_t index : order) {
    new_index[index] = ordered.size();
    ordered.push_back(std::move(report.processes[index]));
  }
  report.processes = std::move(ordered);
  for (Finding& finding : report.findings) finding.process = new_index[finding.process];
}

}  // namespace

Analysis::Analysis(WarmupRule warmup, std::optional<Nanos> deadline, UnitNames names)
    : report_{.warmup = std::move(warmup), .deadline = deadline, .unit_names = std::move(names)} {}
Analysis::~Analysis() = default;

void Analysis::consume(Batch batch) {
  const auto [entry, is_new] = processes_.try_emplace(batch.process);
  if (is_new)
    entry->second = std::make_unique<ProcessAnalysis>(report_.warmup, report_.deadline, report_.unit_names);
  if (entry->second == nullptr) return;
  // An ended process is concluded, to free its memory, once its closing checkpoint has gone by.
  if (just_ended_ && just_ended_ != batch.process) {
    conclude(*processes_[*just_ended_]);
    processes_[*just_ended_].reset();
  }
  just_ended_ = batch.status.state != ProcessState::Running ? std::optional(batch.process) : std::nullopt;
  entry->second->consume(std::move(batch));
}

std::vector<Finding> Analysis::findings_so_far(ProcessId process) {
  std::vector<Finding> findings;
  if (const auto& analysis = processes_.at(process)) analysis->so_far(findings);
  return findings;
}

void Analysis::conclude(ProcessAnalysis& process) {
  const size_t first = report_.findings.size();
  report_.processes.push_back(process.finish(report_.findings));
  for (size_t index = first; index < report_.findings.size(); ++index) {
    report_.findings[index].process = report_.processes.size() - 1;
  }
}

Report Analysis::finish() {
  for (auto& [id, process] : processes_) {
    if (process != nullptr) conclude(*process);
  }
  order_processes(report_);
  find_late_peers(report_);
  std::ranges::stable_sort(report_.findings, std::greater(), [](const Finding& finding) {
    const auto* misaligned = std::get_if<Misaligned>(&finding.detail);
    return std::tuple(finding.severity == Severity::Error, finding.lost,
                      misaligned != nullptr ? misaligned->share : 0, -finding.first_at);
  });
  return std::move(report_);
}

}  // namespace coldtrace
