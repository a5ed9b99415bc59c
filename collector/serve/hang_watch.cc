#include "collector/serve/hang_watch.h"

#include "collector/host/system.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxVictimWindows = 8;

Report with_one_finding(const Report& report, const Finding& finding) {
  Report own{{report.processes[finding.process]}, {finding}};
  own.findings.front().process = 0;
  return own;
}

}  // namespace

void HangWatch::update(Standing standing) {
  const std::lock_guard lock(mutex_);
  const ProcessId id = standing.process.id;
  standings_.insert_or_assign(id, std::move(standing));
}

void HangWatch::remove(ProcessId process) {
  const std::lock_guard lock(mutex_);
  standings_.erase(process);
  orders_.erase(process);
}

std::optional<HangWatch::WindowOrder> HangWatch::take_order(ProcessId process) {
  const std::lock_guard lock(mutex_);
  auto order = orders_.extract(process);
  return order ? std::optional(std::move(order.mapped())) : std::nullopt;
}

void HangWatch::review(Nanos now) {
  constexpr Nanos kShortestInterval = 400 * kMillisecond;
  const std::lock_guard lock(mutex_);
  if (now < reviewed_at_ + kShortestInterval) return;
  reviewed_at_ = now;
  std::set<std::string> running_jobs;
  bool has_stuck = !hangs_.current().empty();
  for (const auto& [id, standing] : standings_) {
    if (standing.process.state != ProcessState::Running) continue;
    running_jobs.insert(job_id_of(standing.process));
    has_stuck = has_stuck || standing.process.open_unit.is_stuck();
  }
  if (has_stuck) {
    std::vector<ProcessSummary> processes;
    processes.reserve(standings_.size());
    for (const auto& [id, standing] : standings_) processes.push_back(standing.process);
    const LiveHangs::News news = hangs_.review(std::move(processes), now);
    for (const LiveHangs::Told& told : news.resumed) {
      findings_store_.withdraw(finding_ids_[told.number]);
      findings_store_.log("finding " + std::to_string(finding_ids_[told.number]) +
                          " is over: the program went on after about " + format_time(now - told.since) +
                          ", which counts as a spike");
    }
    for (const auto& [index, number] : news.begun) post(news.report, news.report.findings[index], number);
    std::map<uint64_t, uint64_t> current;
    for (const LiveHangs::Told& told : hangs_.current()) {
      current[told.number] = finding_ids_[told.number];
      for (const Finding& finding : news.report.findings) {
        const ProcessSummary& culprit = news.report.processes[finding.process];
        if (culprit.id == told.culprit.id)
          findings_store_.refresh(current[told.number], with_one_finding(news.report, finding),
                                  realtime_now());
      }
    }
    finding_ids_ = std::move(current);
  }
  std::erase_if(standings_, [&](const auto& entry) {
    const ProcessSummary& process = entry.second.process;
    return process.state != ProcessState::Running &&
           (job_id_of(process).empty() || !running_jobs.contains(job_id_of(process)));
  });
  update_metrics();
}

void HangWatch::post(const Report& report, const Finding& finding, uint64_t number) {
  const ProcessSummary& culprit = report.processes[finding.process];
  const Nanos time = realtime_now();
  const uint64_t id = finding_ids_[number] = findings_store_.post(
      {0, with_one_finding(report, finding), standings_.at(culprit.id).owner, time, time});
  const ProgramMetrics::Topic topic{kind_name(finding), finding.leading_cause()};
  findings_store_.add(program_name(culprit.info),
                      {.findings = {{topic, 1}}, .last_seen_at = {{{topic, finding.after_warmup}, time}}});
  std::vector<ProcessId> involved = {culprit.id};
  for (const Hang::Victim& victim : std::get<Hang>(finding.detail).victims) {
    if (involved.size() <= kMaxVictimWindows) involved.push_back(victim.process.id);
  }
  std::vector<uint64_t> link = {id};
  for (const ProcessId process : involved) {
    if (standings_.at(process).process.state == ProcessState::Running)
      orders_.try_emplace(process, WindowOrder{title_of(finding), std::exchange(link, {})});
  }
}

void HangWatch::update_metrics() {
  std::set<ProcessId> culprits;
  std::set<ProcessId> victims;
  for (const LiveHangs::Told& told : hangs_.current()) {
    culprits.insert(told.culprit.id);
    victims.insert(told.victims.begin(), told.victims.end());
  }
  Ranks ranks;
  for (const auto& [id, standing] : standings_) {
    const ProcessSummary& process = standing.process;
    if (process.state != ProcessState::Running && !culprits.contains(id)) continue;
    const std::optional<uint32_t> rank = rank_of(process.info);
    RankMetrics& metrics = ranks.of(program_name(process.info), rank ? job_id_of(process) : "", rank);
    if (process.open_unit.is_stuck())
      metrics.since_progress = std::max(metrics.since_progress, process.open_unit.interval.length());
    metrics.is_culprit = metrics.is_culprit || culprits.contains(id);
    metrics.is_victim = metrics.is_victim || (victims.contains(id) && !culprits.contains(id));
    metrics.totals = standing.totals;
  }
  findings_store_.update([&](Metrics& metrics) { metrics.ranks = std::move(ranks); });
}

}  // namespace coldtrace
