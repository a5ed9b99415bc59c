#include "collector/report/job_wording.h"

#include <fmt/format.h>

#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "collector/report/time_wording.h"

namespace coldtrace {
namespace {

std::string clock_text(const Job& job, const Report& report) {
  if (job.has_unrelated_clocks)
    return " · no collective relates their clocks, so each host's time of day is taken as it is";
  Nanos largest = 0;
  for (const size_t index : job.processes)
    largest = std::max(largest, std::abs(report.processes[index].clock.offset));
  return job.clock_error == 0 ? ""
                              : fmt::format(" · clocks corrected by up to {}, to within {}",
                                            format_time(largest), format_time(job.clock_error));
}

}  // namespace

std::vector<std::string> job_lines(const Job& job, const Report& report) {
  if (job.size < 2) return {};
  std::string text =
      fmt::format("Job{}: {}", job.id.empty() ? "" : " " + job.id, counted(job.size, "rank", "ranks"));
  if (job.hosts > 1)
    text += fmt::format(" on {}{} hosts", job.missing.empty() ? "" : "at least ", format_count(job.hosts));
  if (!job.missing.empty()) text += " · no trace here of " + name_ranks(job.missing);
  std::vector<std::string> lines = {text + clock_text(job, report)};
  if (job.collectives.empty()) return lines;
  const Job::CollectiveTime& time = job.collectives.front();
  lines.push_back(
      fmt::format("{}: {} of {} waits {} for the last rank{}",
                  job.collectives.size() > 1 ? "Costliest collective" : "Collective", time.name,
                  format_bytes(time.bytes), format_time(time.waiting),
                  time.transfer ? ", and then transfers for " + format_time(*time.transfer) : " to call it"));
  return lines;
}

std::string late_rank_title(const Bottleneck& detail, const Bottleneck::Late& late) {
  return fmt::format("Late rank: {} {} for it in every step, {} of the step",
                     counted(late.waiting_ranks, "rank waits", "ranks wait"), format_time(detail.gain),
                     format_percent(detail.share()));
}

std::string late_rank_evidence(const Bottleneck::Late& late) {
  return fmt::format("its step differs in {}: {}, against {} on the others", category_words(late.category),
                     format_time(late.own), format_time(late.others));
}

std::vector<std::string> late_rank_notes(const Bottleneck::Late& late) {
  std::vector<std::string> lines;
  if (late.arrives_after)
    lines.push_back(
        fmt::format("It reaches a collective {} after them{}.", format_time(*late.arrives_after),
                    late.clock_error > 0 ? ", give or take " + format_time(late.clock_error) : ""));
  if (!late.also_late.empty())
    lines.push_back(fmt::format("Nearly as late: {}.", name_peers(late.also_late)));
  return lines;
}

}  // namespace coldtrace
