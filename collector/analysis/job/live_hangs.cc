#include "collector/analysis/job/live_hangs.h"

#include "collector/analysis/job/judge_jobs.h"

namespace coldtrace {

LiveHangs::News LiveHangs::review(std::vector<ProcessSummary> standings, Nanos now) {
  News news{{.processes = std::move(standings), .hang_after = hang_after_}};
  judge_live_hangs(news.report);
  std::set<ProcessId> running;
  std::map<ProcessId, Nanos> worked_at;
  for (const ProcessSummary& process : news.report.processes) {
    if (process.state == ProcessState::Running) running.insert(process.id);
    // One that fails may make a last call or two on its way out.
    if (process.state == ProcessState::Running || !process.open_unit.is_stuck())
      worked_at[process.id] = process.worked_at;
  }
  // A job that is being killed, rank by rank, has not resumed, and has no new hang either.
  std::set<ProcessId> involved;
  std::erase_if(told_, [&](const Told& told) {
    std::set<ProcessId> left = told.victims;
    left.insert(told.culprit.id);
    const bool has_resumed =
        std::ranges::any_of(left, [&](ProcessId id) { return worked_at[id] > told.told_at; });
    std::erase_if(left, [&](ProcessId id) { return !running.contains(id); });
    if (has_resumed) news.resumed.push_back(told);
    if (!has_resumed) involved.insert(left.begin(), left.end());
    return has_resumed || left.empty();
  });
  for (size_t index = 0; index < news.report.findings.size(); ++index) {
    const Finding& finding = news.report.findings[index];
    const Hang& hang = std::get<Hang>(finding.detail);
    Told told{count_ + 1, news.report.processes[finding.process].as_peer(), {}, finding.first_at, now};
    for (const Hang::Victim& victim : hang.victims) told.victims.insert(victim.process.id);
    for (const Peer& other : hang.alike) told.victims.insert(other.id);
    const auto is_told = [&](ProcessId id) { return involved.contains(id); };
    const auto runs = [&](ProcessId id) { return running.contains(id); };
    if (is_told(told.culprit.id) || std::ranges::any_of(told.victims, is_told) ||
        (!runs(told.culprit.id) && std::ranges::none_of(told.victims, runs)))
      continue;
    news.begun.emplace_back(index, ++count_);
    told_.push_back(std::move(told));
  }
  return news;
}

}  // namespace coldtrace
