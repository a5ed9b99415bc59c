#include "collector/analysis/job/ranks.h"

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

Spread::Member member_of(const Finding& finding) {
  return {finding.process, finding.count, finding.lost, finding.worst};
}

// Adds those that it has aggregated into another to `aggregated`.
void aggregate_alike(std::vector<Finding*> alike, size_t job_size, std::set<const Finding*>& aggregated) {
  const bool is_rare = 2 * alike.size() <= job_size;
  std::vector<Nanos> losses(alike.size());
  std::ranges::transform(alike, losses.begin(), &Finding::lost);
  const Nanos usual = lower_median(losses);
  std::erase_if(alike, [&](Finding* one) {
    if (one->severity == Severity::Info || one->lost <= policy::kFarWorseRank * usual + kMillisecond)
      return false;
    one->spread = Spread{{member_of(*one)}, job_size, true, usual};
    return true;
  });
  Finding* kept =
      std::ranges::max(alike, {}, [](const Finding* one) { return std::pair(one->severity, one->lost); });
  Spread spread{.job_size = job_size, .stands_out = is_rare && kept->severity != Severity::Info};
  for (const Finding* one : alike) {
    spread.members.push_back(member_of(*one));
    if (one != kept) aggregated.insert(one);
  }
  std::ranges::sort(spread.members, {}, &Spread::Member::process);
  kept->spread = std::move(spread);
}

void compare_steps(Report& report, const Job& job) {
  std::vector<Nanos> medians;
  for (const size_t index : job.processes) {
    if (const std::optional<StepSummary>& steps = report.processes[index].steps)
      medians.push_back(steps->p50);
  }
  if (medians.size() < 2) return;
  const Nanos usual = lower_median(medians);
  for (const size_t index : job.processes) {
    std::optional<StepSummary>& steps = report.processes[index].steps;
    if (steps && std::abs(steps->p50 - usual) > scaled(usual, policy::kUnlikeRank)) steps->others_p50 = usual;
  }
}

}  // namespace

bool is_window_of_another(const ProcessSummary& process, const Report& report) {
  const auto is_window = [](const ProcessSummary& one) { return one.info.facts.contains("saved-for"); };
  return is_window(process) && std::ranges::any_of(report.processes, [&](const ProcessSummary& other) {
           return !is_window(other) && other.info.pid == process.info.pid &&
                  other.info.started_at == process.info.started_at;
         });
}

std::set<size_t> superseded_windows(const Report& report) {
  const auto merit = [&](size_t index) {
    const ProcessSummary& process = report.processes[index];
    return std::pair(!process.info.facts.contains("saved-for"), process.last_at);
  };
  std::map<std::pair<uint32_t, Nanos>, size_t> latest;
  std::set<size_t> superseded;
  for (size_t index = 0; index < report.processes.size(); ++index) {
    const ProcessInfo& info = report.processes[index].info;
    size_t& best = latest.try_emplace({info.pid, info.started_at}, index).first->second;
    if (best == index) continue;
    const size_t other = merit(index) > merit(best) ? std::exchange(best, index) : index;
    if (!merit(other).first) superseded.insert(other);
  }
  return superseded;
}

void aggregate_ranks(Report& report) {
  std::set<const Finding*> aggregated;
  for (const Job& job : report.jobs) {
    if (job.processes.size() < 2) continue;
    const std::set<size_t> members(job.processes.begin(), job.processes.end());
    // Where each rank has several of one trouble, the largest go together, and so on.
    std::map<std::pair<std::string, size_t>, size_t> seen;
    std::map<std::pair<std::string, size_t>, std::vector<Finding*>> groups;
    for (Finding& finding : report.findings) {
      // These name their ranks themselves.
      if (!members.contains(finding.process) || std::holds_alternative<Hang>(finding.detail) ||
          finding.has(Cause::LateRank))
        continue;
      const std::string trouble = key_of(finding);
      groups[{trouble, seen[{trouble, finding.process}]++}].push_back(&finding);
    }
    for (auto& [trouble, alike] : groups) aggregate_alike(std::move(alike), job.processes.size(), aggregated);
    compare_steps(report, job);
  }
  std::vector<Finding> kept;
  for (Finding& finding : report.findings) {
    if (!aggregated.contains(&finding)) kept.push_back(std::move(finding));
  }
  report.findings = std::move(kept);
}

}  // namespace coldtrace
