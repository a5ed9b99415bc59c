#include "collector/analysis/analysis.h"

#include "collector/analysis/job/judge_jobs.h"
#include "collector/analysis/process_analysis.h"

namespace coldtrace {

Analysis::Analysis(Report rules, ObserverOf observer_of)
    : report_(std::move(rules)), observer_of_(std::move(observer_of)) {}
Analysis::~Analysis() = default;

void Analysis::consume(Batch batch) {
  const auto [entry, is_new] = processes_.try_emplace(batch.process);
  if (is_new)
    entry->second = std::make_unique<ProcessAnalysis>(report_.warmup, report_.deadline, report_.unit_names,
                                                      observer_of_ ? observer_of_(batch.process) : nullptr);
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

std::vector<ProcessSummary> Analysis::standings(Nanos now) {
  std::vector<ProcessSummary> all;
  for (const ProcessSummary& ended : report_.processes) {
    if (ended.launches + ended.graph_launches > 0 &&
        (!ended.communicators->empty() || !ended.info.rank().empty()))
      all.push_back(ended);
  }
  for (auto& [id, process] : processes_) {
    if (process != nullptr) all.push_back(process->standing(now));
  }
  return all;
}

bool Analysis::may_hang(Nanos now) const {
  return std::ranges::any_of(
      processes_, [now](const auto& one) { return one.second != nullptr && one.second->may_hang(now); });
}

Report Analysis::finish_processes() {
  for (auto& [id, process] : processes_) {
    if (process != nullptr) conclude(*process);
    process.reset();
  }
  return std::move(report_);
}

Report Analysis::finish() {
  Report report = finish_processes();
  judge_jobs(report);
  return report;
}

}  // namespace coldtrace
