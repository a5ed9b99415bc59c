#include "collector/report/text_report.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <sstream>

#include "collector/analysis/stats/quantiles.h"
#include "collector/report/advice/advice.h"
#include "collector/report/bottleneck_wording.h"
#include "collector/report/coverage.h"
#include "collector/report/finding_order.h"
#include "collector/report/job_wording.h"
#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "collector/report/request_text.h"
#include "collector/report/startup_wording.h"
#include "collector/report/time_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

using Style = Page::Style;

constexpr size_t kSiteColumn = 80;
constexpr size_t kMaxProcessesShown = 8;
constexpr size_t kMaxRanksShown = 2;
constexpr size_t kMaxCallsInFlight = 4;

// A framework's helpers, such as its compile workers, start the driver but launch nothing.
std::vector<const ProcessSummary*> processes_to_list(const Report& report, bool all) {
  const auto is_helper = [](const ProcessSummary& one) {
    return one.launches + one.graph_launches == 0 && one.state == ProcessState::Exited;
  };
  const bool has_only_helpers = std::ranges::all_of(report.processes, is_helper);
  // The ranks of a large job are alike, so its first stands for all but those that a finding singles out.
  std::set<const ProcessSummary*> like_first;
  for (const Job& job : report.jobs) {
    for (size_t index = 1;
         index < job.processes.size() && job.processes.size() > kMaxRanksShown && job.size > 1; ++index)
      like_first.insert(&report.processes[job.processes[index]]);
  }
  for (const Finding& finding : report.findings) {
    if (finding.severity == Severity::Error || finding.has(Cause::LateRank))
      like_first.erase(&report.processes[finding.process]);
  }
  std::vector<const ProcessSummary*> listed;
  for (const ProcessSummary& process : report.processes) {
    if (!all && like_first.contains(&process)) continue;
    if (all || (listed.size() < kMaxProcessesShown && (has_only_helpers || !is_helper(process))))
      listed.push_back(&process);
  }
  return listed;
}

// The processes whose start the trace shows, the slowest of those that launch kernels first.
std::vector<size_t> starters_in(const Report& report) {
  std::vector<size_t> starters;
  for (size_t index = 0; index < report.processes.size(); ++index) {
    const ProcessSummary& one = report.processes[index];
    const auto is_own_set_up = [index](const Finding& finding) {
      return finding.process == index && std::holds_alternative<FirstCall>(finding.detail) &&
             !finding.after_warmup;
    };
    if (one.time.startup > 0 &&
        (one.startup.before_first_call > 0 || std::ranges::any_of(report.findings, is_own_set_up)))
      starters.push_back(index);
  }
  std::ranges::stable_sort(starters, std::greater(), [&](size_t index) {
    const ProcessSummary& one = report.processes[index];
    return std::pair(one.launches + one.graph_launches > 0, one.time.startup);
  });
  return starters;
}

// What has no finding of its own, a line for each kind.
void write_summaries(const Report& report, Page& page) {
  std::vector<std::string> lines;
  if (const auto minor = std::ranges::find_if(report.findings, is_minor_bottleneck);
      minor != report.findings.end())
    lines.push_back(bottleneck_line(*minor, report.processes[minor->process]));
  if (const std::vector<size_t> starters = starters_in(report); !starters.empty())
    lines.push_back(startup_line(report, starters.front()));
  if (const auto noise = std::ranges::find_if(report.findings, is_noise); noise != report.findings.end())
    lines.push_back(noise_line(*noise));
  if (std::string hint = hint_on_ranges(report); !hint.empty()) lines.push_back(std::move(hint));
  if (!lines.empty()) page.end_line();
  for (const std::string& line : lines) page.paragraph("", line);
}

void write_no_call(const Report& report, Page& page) {
  page.line(fmt::format("No GPU call was seen, so nothing was checked; {}.", advice_for_no_call(report)),
            Style::Alarm);
}

void write_skipped(const std::vector<SkippedFile>& skipped, Page& page) {
  constexpr size_t kMaxNamed = 8;
  for (const bool archives : {true, false}) {
    std::string names;
    size_t count = 0;
    for (const SkippedFile& file : skipped) {
      if (file.is_archive == archives && ++count <= kMaxNamed) names += (count > 1 ? ", " : "") + file.path;
    }
    if (count == 0) continue;
    if (count > kMaxNamed)
      names += fmt::format(" and {} more, which report --json names", format_count(count - kMaxNamed));
    if (archives) {
      page.line("Skipped: " + names + "; if an archive holds more traces, unpack it.", Style::Alarm);
    } else {
      page.line("Skipped, as no trace could be read there: " + names + ".");
    }
  }
}

void write_closing(const Report& report, const Coverage& coverage, size_t shown, const TextOptions& options,
                   Page& page) {
  page.end_line();
  const bool warned =
      std::ranges::any_of(report.findings, [](const Finding& f) { return f.severity != Severity::Info; });
  if (!warned && !saw_no_call(report)) {
    const bool whole = coverage.gaps.empty() && coverage.unavailable.empty() && coverage.dropped == 0;
    page.line(whole ? "No warnings." : "No warnings in what was recorded.");
  }
  if (options.paths.empty()) return;
  std::string files;
  for (const std::string& path : options.paths)
    files += " " + shell_word(path.starts_with('-') ? "./" + path : path);
  const size_t hidden = report.findings.size() - shown;
  page.line("Next: coldtrace view" + files +
            (hidden > 0 ? fmt::format("   # or report --all, for {} more", format_count(hidden)) : ""));
}

}  // namespace

std::string place_text(const Finding& finding, const Report& report) {
  const std::string place = place_of(finding);
  const std::string who = who_has(finding, report);
  return place + (place.empty() || who.empty() ? "" : ", ") + who;
}

void write_caveats(const Report& report, Page& page) {
  const Coverage coverage = coverage_of(report);
  if (coverage.dropped > 0) {
    const bool faulted = std::ranges::any_of(
        report.findings, [](const Finding& one) { return one.has(Cause::MisalignedAccess); });
    page.line(fmt::format("Lost events: {} dropped, so findings may be missing; {}.",
                          format_count(coverage.dropped),
                          faulted ? "a fault on the GPU takes the latest device times with it"
                                  : "give the collector a free core, and synchronise before exit"),
              Style::Alarm);
  }
  for (const std::string& gap : coverage.gaps) page.line("Incomplete: " + gap + ".", Style::Alarm);
  size_t in_flight = 0;
  for (const ProcessSummary& process : report.processes) {
    for (const OpenCall& call : process.in_flight) {
      // A hang's finding tells of these.
      if (process.time.hung > 0 || ++in_flight > kMaxCallsInFlight) continue;
      page.line(fmt::format("In flight: {} on thread {}, for {} when the trace ended.", call.api, call.thread,
                            format_time(process.last_at - call.since)),
                Style::Alarm);
    }
  }
  for (const auto& [source, why] : coverage.unavailable) {
    page.line(fmt::format("Unavailable ({}): {}.", source, why), Style::Alarm);
    if (source == "device-times") {
      page.line(
          "Level full would add the time of every kernel and copy, PTX compilation, and whether the GPU was "
          "busy in a "
          "stall.");
    }
  }
  write_skipped(report.skipped_files, page);
}

void write_warmup_note(const Report& report, Page& page) {
  if (report.warmup.is_given() && is_never_warm(report))
    page.line("Note: " + why_never_warm(report) + ".", Style::Alarm);
}

void write_title(const std::string& title, const std::string& place, Style style, Page& page) {
  constexpr size_t kWidest = 120;
  page.put(title, style);
  if (!place.empty()) {
    const size_t width = columns(printable(title));
    const size_t column = std::min(kSiteColumn, kWidest - std::min(columns(place), kWidest - 5));
    const bool fits = width + 2 + columns(place) <= kWidest;
    if (!fits) page.end_line();
    page.put(std::string(fits ? std::max(column, width + 2) - width : column, ' ')).put(place, Style::Faint);
  }
  page.end_line();
}

void write_finding(const std::string& lead, const Finding& finding, const Report& report, Page& page) {
  const ProcessSummary& process = report.processes[finding.process];
  const bool minor = finding.severity == Severity::Info;
  page.end_line();
  write_title(lead +
                  (minor                                 ? "(info) "
                   : finding.severity == Severity::Error ? "(error) "
                                                         : "") +
                  title_of(finding),
              place_text(finding, report), minor ? Style::Plain : Style::Strong, page);
  for (const CauseShare& share : finding.causes) {
    if (std::holds_alternative<Misaligned>(finding.detail) || std::holds_alternative<Hang>(finding.detail)) {
      page.paragraph("     ", evidence_for(finding, share, process.info));
    } else if (share.time >= finding.lost / 100) {
      const std::string time = format_time(share.time);
      const bool guessed = !share.measured && share.cause != Cause::Unknown;
      page.paragraph(std::string(11 - std::min<size_t>(columns(time), 8), ' ') + time + "  ",
                     evidence_for(finding, share, process.info) + (guessed ? " (inferred)" : ""));
    }
  }
  for (const std::string& note : notes_on(finding, process)) page.paragraph("     ", note);
  if (const std::string note = spread_note(finding, report); !note.empty()) page.paragraph("     ", note);
  const std::vector<Fix> fixes = fixes_for(finding, process);
  for (const Fix& fix : fixes) page.paragraph(&fix == fixes.data() ? "   Fix: " : "    Or: ", text_of(fix));
}

void write_misses(const Report& report, bool after_warmup_only, Page& page) {
  if (!report.deadline) return;
  for (const ProcessSummary& process : report.processes) {
    page.end_line();
    const std::string lead = "Deadline " + format_time(*report.deadline) +
                             (report.processes.size() > 1 ? ", " + process_label(process) : "");
    const std::string unit = report.unit_word();
    if (report.units_of(process) == nullptr) {
      page.line(fmt::format("{}: no {}s were found, so it was not checked.", lead, unit), Style::Alarm);
      continue;
    }
    const StepSummary& steps = *report.units_of(process);
    page.line(fmt::format("{}: {} of {} missed it{}.", lead, format_count(steps.missed),
                          counted(steps.count, unit, unit + "s"),
                          steps.missed > steps.misses.size()
                              ? "; the last " + format_count(steps.misses.size()) + " are listed"
                              : ""),
              Style::Strong);
    for (const DeadlineMiss& miss : steps.misses) {
      const bool warm = is_after_warmup(miss, process);
      if (!warm && after_warmup_only) continue;
      page.line(fmt::format("  {}  {:>9}  {}{}{}",
                            format_time_of_day(process.info.time_of_day(miss.step.start)),
                            format_time(miss.time), cause_name(miss.cause),
                            miss.label.empty() ? "" : "  " + miss.label, warm ? "" : " (warm-up)"));
    }
  }
}

std::vector<std::string> caveats_of(const Report& report) {
  Page page(false);
  if (saw_no_call(report)) write_no_call(report, page);
  write_caveats(report, page);
  write_warmup_note(report, page);
  std::vector<std::string> lines = odd_steps(report);
  std::istringstream text(page.text());
  for (std::string line; std::getline(text, line);) lines.push_back(line);
  return lines;
}

std::string text_report(const Report& report, const TextOptions& options) {
  Page page(options.colour);
  const Coverage coverage = coverage_of(report);
  if (saw_no_call(report) && coverage.gaps.empty()) write_no_call(report, page);
  write_caveats(report, page);
  if (report.processes.empty()) return page.text();
  write_warmup_note(report, page);
  if (const std::string reason = report.processes[0].info.fact("saved-for");
      !reason.empty() && report.processes.size() == 1)
    page.line("These seconds were saved by coldtrace serve for: " + reason);

  for (const Job& job :
       std::span(report.jobs)
           .first(options.all ? report.jobs.size() : std::min(report.jobs.size(), kMaxRanksShown))) {
    for (const std::string& line : job_lines(job, report))
      page.line(line, job.missing.empty() ? Style::Plain : Style::Strong);
  }
  const std::vector<const ProcessSummary*> listed = processes_to_list(report, options.all);
  for (const ProcessSummary* one : listed) {
    const ProcessSummary& process = *one;
    const bool is_window = report.processes.size() > 1 && !process.info.fact("saved-for").empty();
    page.line((is_window ? "Around a finding: " : "") + headline(process));
    if (process.calls > 0) page.line(step_line(process));
    if (process.requests) page.line(request_line(*process.requests, report.unit_names.request));
    const std::vector<std::string> others = other_series_lines(process);
    for (const std::string& line :
         std::span(others).first(options.all ? others.size() : std::min<size_t>(others.size(), 1)))
      page.line(line);
  }
  if (listed.size() < report.processes.size()) {
    page.line("and " + counted(report.processes.size() - listed.size(), "more process", "more processes"));
  }
  for (const std::string& line : odd_steps(report)) page.line(line, Style::Strong);
  const std::vector<const Finding*> chosen = findings_to_show(report, options.all);
  for (size_t index = 0; index < chosen.size(); ++index)
    write_finding(fmt::format("{}. ", index + 1), *chosen[index], report, page);
  write_slowest_requests(report, chosen, options.all, page);
  if (!options.all) write_summaries(report, page);
  for (const size_t process : options.all ? starters_in(report) : std::vector<size_t>())
    write_startup_table(report, process, page);
  write_misses(report, false, page);
  write_closing(report, coverage, chosen.size(), options, page);
  return page.text();
}

}  // namespace coldtrace
