#include "collector/report/request_text.h"

#include <fmt/format.h>

#include <cstring>
#include <span>

#include "collector/analysis/stats/quantiles.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/time_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr size_t kSlowestShown = 5;
constexpr size_t kMaxNamesListed = 20;

std::string cause_text(const CauseShare& share, const RequestSummary::Request& request,
                       const RequestSummary& all) {
  const std::string time = format_time(share.time);
  if (share.cause == Cause::Queued)
    return request.behind.empty() ? time + " queued"
                                  : fmt::format("{} waiting behind \"{}\"", time, request.behind);
  if (share.cause == Cause::MoreWork)
    return fmt::format("{} more work ({} launches, against the usual {})", time,
                       format_count(request.launches), format_count(all.usual_launches));
  const bool has_site = request.site && &share == request.causes.data();
  return fmt::format("{} {}{}", time, cause_name(share.cause),
                     has_site ? " in " + place_of(*request.site) : "");
}

std::string explanation_of(const RequestSummary::Request& request, const ProcessSummary& process,
                           const Report& report, const std::vector<const Finding*>& shown) {
  if (request.causes.empty()) return request.label;
  std::vector<std::string> causes;
  for (const CauseShare& share : request.causes) {
    if (causes.empty() || ratio(share.time, request.interval.length()) >= policy::kAlike)
      causes.push_back(cause_text(share, request, *process.requests));
  }
  std::string text =
      fmt::format("{}: {} · {}", request.label, fmt::join(causes, ", "), budget_text(request.budget));
  for (const Finding* finding : findings_in(request, process, report)) {
    if (const auto place = std::ranges::find(shown, finding); place != shown.end())
      text += fmt::format(" · finding {}", place - shown.begin() + 1);
  }
  return text;
}

// Of all processes, the commonest first.
std::vector<RangeGroup> range_groups(const Report& report) {
  std::vector<RangeGroup> groups;
  for (const ProcessSummary& process : report.processes) {
    for (const RangeGroup& group : process.ranges) {
      if (std::ranges::find(groups, group.name, &RangeGroup::name) == groups.end()) groups.push_back(group);
    }
  }
  std::ranges::stable_sort(groups, std::greater(), &RangeGroup::count);
  return groups;
}

bool is_called(const RangeGroup& group, std::initializer_list<const char*> words) {
  return std::ranges::any_of(
      words, [&](const char* word) { return strcasestr(group.name.c_str(), word) != nullptr; });
}

bool looks_like_requests(const RangeGroup& group) {
  return is_called(group, {"request", "query"}) || strncasecmp(group.name.c_str(), "req", 3) == 0 ||
         (group.name.ends_with('*') &&
          ratio(static_cast<Nanos>(group.overlapping), static_cast<Nanos>(group.count)) >= policy::kAlike);
}

bool looks_like_steps(const RangeGroup& group) {
  return !looks_like_requests(group) && group.overlapping == 0 &&
         (is_called(group, {"step", "iter", "token", "batch", "frame"}) ||
          policy::is_nearly_all(group.total, group.span.length()));
}

}  // namespace

std::string request_line(const RequestSummary& requests, const std::string& name) {
  return fmt::format("{} ({}): median {}, p99 {}, worst {} · {}",
                     counted(requests.count, "request", "requests"), name, format_time(requests.p50),
                     format_time(requests.p99), format_time(requests.worst), budget_text(requests.budget));
}

std::vector<const Finding*> findings_in(const RequestSummary::Request& request, const ProcessSummary& process,
                                        const Report& report) {
  std::vector<const Finding*> found;
  for (const Finding& finding : report.findings) {
    if (&report.processes[finding.process] == &process &&
        ratio(finding.time_in(request.interval), request.interval.length()) >= policy::kLargeShare)
      found.push_back(&finding);
  }
  return found;
}

void write_slowest_requests(const Report& report, const std::vector<const Finding*>& shown, bool all,
                            Page& page) {
  std::vector<std::pair<const RequestSummary::Request*, const ProcessSummary*>> slowest;
  for (const ProcessSummary& process : report.processes) {
    if (!process.requests) continue;
    for (const RequestSummary::Request& request : process.requests->slowest)
      slowest.emplace_back(&request, &process);
  }
  if (slowest.empty()) return;
  std::ranges::stable_sort(slowest, std::greater(),
                           [](const auto& one) { return one.first->interval.length(); });
  if (!all) slowest.resize(std::min(slowest.size(), kSlowestShown));
  page.end_line();
  page.line("The slowest requests", Page::Style::Strong);
  for (const auto& [request, process] : slowest) {
    page.paragraph(fmt::format("{:>11}  ", format_time(request->interval.length())),
                   (report.processes.size() > 1 ? process_label(*process) + ", " : "") +
                       explanation_of(*request, *process, report, shown));
  }
}

std::string hint_on_ranges(const Report& report) {
  std::vector<RangeGroup> groups = range_groups(report);
  std::erase_if(groups, [](const RangeGroup& group) { return group.count < policy::kSteadySteps; });
  // A range that spans more of the run holds the others, as a step does its phases.
  std::ranges::stable_sort(groups, std::greater(), &RangeGroup::total);
  const bool has_steps = std::ranges::any_of(report.processes, &ProcessSummary::has_named_steps);
  std::vector<std::string> hints;
  if (const auto steps = std::ranges::find_if(groups, looks_like_steps); steps != groups.end() && !has_steps)
    hints.push_back(
        fmt::format("--step {} to take {} as steps", shell_word(steps->name), format_count(steps->count)));
  const auto requests = std::ranges::find_if(groups, looks_like_requests);
  if (requests != groups.end() && report.unit_names.request.empty())
    hints.push_back(fmt::format("--request {} to list the slowest of {} requests", shell_word(requests->name),
                                format_count(requests->count)));
  return hints.empty() ? "" : fmt::format("The trace has NVTX ranges: add {}.", fmt::join(hints, ", and "));
}

std::string why_no_range_matches(const Report& report) {
  const UnitNames& names = report.unit_names;
  const bool lacks_steps =
      !names.step.empty() && std::ranges::none_of(report.processes, &ProcessSummary::has_named_steps);
  const bool lacks_requests =
      !names.request.empty() && std::ranges::none_of(report.processes, [](const ProcessSummary& one) {
        return one.requests.has_value();
      });
  const auto has_marked_steps = [](const ProcessSummary& one) {
    return one.steps && one.steps->source == StepSource::Marker;
  };
  if (!lacks_steps && !names.step.empty() && std::ranges::none_of(report.processes, has_marked_steps))
    return "--step " + shell_word(names.step) +
           " gives no steps, since fewer than two of those ranges hold a GPU call";
  if (!lacks_steps && !lacks_requests) return "";
  const std::string option =
      lacks_steps ? "--step " + shell_word(names.step) : "--request " + shell_word(names.request);
  const std::vector<RangeGroup> groups = range_groups(report);
  if (groups.empty()) return option + " matches nothing, since the trace has no NVTX range that ended";
  std::vector<std::string> present;
  for (const RangeGroup& group : std::span(groups).first(std::min(groups.size(), kMaxNamesListed)))
    present.push_back(fmt::format("{} ({})", shell_word(group.name), format_count(group.count)));
  return fmt::format(
      "{} matches no NVTX range; the trace has {}{}", option, fmt::join(present, ", "),
      groups.size() > present.size() ? fmt::format(" and {} more", groups.size() - present.size()) : "");
}

}  // namespace coldtrace
