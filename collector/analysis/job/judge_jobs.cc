#include "collector/analysis/job/judge_jobs.h"

#include <numeric>

#include "collector/analysis/job/clocks.h"
#include "collector/analysis/job/hangs.h"
#include "collector/analysis/job/jobs.h"
#include "collector/analysis/job/late_rank.h"
#include "collector/analysis/job/peers.h"
#include "common/unit_ranges.h"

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

void find_and_align_jobs(Report& report) {
  order_processes(report);
  report.jobs = find_jobs(report);
  for (Job& job : report.jobs) align_clocks(job, report);
  report.started_at = report.processes.empty() ? 0 : INT64_MAX;
  for (const ProcessSummary& process : report.processes)
    report.started_at = std::min(report.started_at, process.job_time(process.first_at));
}

}  // namespace

void judge_jobs(Report& report) {
  const auto has_requests = [](const ProcessSummary& process) { return process.requests.has_value(); };
  if (report.unit_names.request.empty() && std::ranges::any_of(report.processes, has_requests))
    report.unit_names.request = kRequestName;
  find_and_align_jobs(report);
  for (Job& job : report.jobs) {
    Arrivals arrivals = match_collectives(job, report);
    find_late_rank(job, arrivals, report);
    job.collectives = std::move(arrivals.times);
    find_late_peers(job, report);
  }
  find_hangs(report, false);
  std::ranges::stable_sort(report.findings, std::greater(), [](const Finding& finding) {
    const auto* misaligned = std::get_if<Misaligned>(&finding.detail);
    return std::tuple(finding.severity == Severity::Error, finding.lost,
                      misaligned != nullptr ? misaligned->share : 0, -finding.first_at);
  });
}

void judge_live_hangs(Report& report) {
  find_and_align_jobs(report);
  find_hangs(report, true);
}

}  // namespace coldtrace
