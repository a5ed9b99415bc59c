#include "collector/analysis/job/ranks.h"

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

// Processes, as indices into the report's.
using Job = std::set<size_t>;

std::vector<Job> jobs_of(const Report& report) {
  std::map<std::vector<std::string>, Job> by_program;
  for (size_t index = 0; index < report.processes.size(); ++index) {
    const ProcessInfo& info = report.processes[index].info;
    if (report.processes[index].calls > 0 && !is_window_of_another(report.processes[index], report))
      by_program[{info.fact("program"), info.fact("script"), info.level}].insert(index);
  }
  std::vector<Job> jobs;
  for (auto& [program, job] : by_program) {
    // Stretches of one process are no ranks.
    std::set<std::tuple<std::string, std::string, uint32_t>> identities;
    for (const size_t index : job) {
      const ProcessInfo& info = report.processes[index].info;
      identities.emplace(info.fact("RANK"), info.fact("host"), info.pid);
    }
    if (job.size() > 1 && identities.size() == job.size()) jobs.push_back(std::move(job));
  }
  return jobs;
}

Spread::Member member_of(const Finding& finding) {
  return {finding.process, finding.count, finding.lost, finding.worst};
}

// Adds those that it has folded into another to `folded`.
void fold_alike(std::vector<Finding*> alike, size_t job_size, std::set<const Finding*>& folded) {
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
    if (one != kept) folded.insert(one);
  }
  std::ranges::sort(spread.members, {}, &Spread::Member::process);
  kept->spread = std::move(spread);
}

void compare_steps(Report& report, const Job& job) {
  std::vector<Nanos> medians;
  for (const size_t index : job) {
    if (const std::optional<StepSummary>& steps = report.processes[index].steps)
      medians.push_back(steps->p50);
  }
  if (medians.size() < 2) return;
  const Nanos usual = lower_median(medians);
  for (const size_t index : job) {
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

void fold_ranks(Report& report) {
  std::set<const Finding*> folded;
  for (const Job& job : jobs_of(report)) {
    // Where each rank has several of one trouble, the largest go together, and so on.
    std::map<std::pair<std::string, size_t>, size_t> seen;
    std::map<std::pair<std::string, size_t>, std::vector<Finding*>> groups;
    for (Finding& finding : report.findings) {
      if (!job.contains(finding.process)) continue;
      const std::string trouble = key_of(finding);
      groups[{trouble, seen[{trouble, finding.process}]++}].push_back(&finding);
    }
    for (auto& [trouble, alike] : groups) fold_alike(std::move(alike), job.size(), folded);
    compare_steps(report, job);
  }
  std::vector<Finding> kept;
  for (Finding& finding : report.findings) {
    if (!folded.contains(&finding)) kept.push_back(std::move(finding));
  }
  report.findings = std::move(kept);
}

}  // namespace coldtrace
