#include "collector/report/comparison_text.h"

#include <fmt/format.h>

#include <span>

#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/text_report.h"
#include "collector/report/time_wording.h"
#include "collector/report/verdict_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

using Style = Page::Style;

bool matters(const Finding* finding) { return finding != nullptr && finding->severity != Severity::Info; }

// "at start-up, in cudaFree at main app.cu:10"
std::string when_and_where(const Finding& finding) {
  const std::string place = place_of(finding);
  return (finding.after_warmup ? "after warm-up" : "at start-up") +
         (finding.api.empty() ? "" : ", in " + finding.api) + (place.empty() ? "" : " at " + place);
}

void write_pair(const Comparison::Findings& pair, const Report& after, Page& page) {
  if (pair.change == Change::New) return write_finding("New: ", *pair.after, after, page);
  const Finding& was = *pair.before;
  constexpr std::array<std::string_view, 5> kLeads = {"Gone: ", "Moved: ", "", "Changed: ", "Same: "};
  page.end_line();
  write_title(std::string(kLeads[static_cast<size_t>(pair.change)]) + title_of(was), place_of(was),
              Style::Strong, page);
  if (pair.after == nullptr && pair.change == Change::Changed)
    page.paragraph("     ", "it no longer stands out, but the time that it took is still spent");
  if (pair.after == nullptr ||
      (pair.change == Change::Gone && std::holds_alternative<Bottleneck>(was.detail)))
    return;
  const std::string lost = format_time(pair.after->lost);
  if (pair.change == Change::Gone) {
    page.paragraph(
        "     ", fmt::format("no more {}; {} is left there, mostly {}", cause_name(was.leading_cause()), lost,
                             cause_name(pair.after->leading_cause())));
  } else if (std::holds_alternative<Bottleneck>(was.detail)) {
    page.paragraph("     ",
                   fmt::format("{} by {} a step before, and {} by {} after", cause_name(was.leading_cause()),
                               format_time(was.worst), cause_name(pair.after->leading_cause()),
                               format_time(pair.after->worst)));
  } else if (pair.change == Change::Moved) {
    page.paragraph("     ", fmt::format("now {} {}", lost, when_and_where(*pair.after)));
  } else {
    page.paragraph(
        "     ", fmt::format("{} lost before and {} after; the worst {} and {}", format_time(was.lost), lost,
                             format_time(was.worst), format_time(pair.after->worst)));
  }
}

void write_steps(const Comparison& comparison, Page& page) {
  const auto row = [&page](std::string_view side, const ProcessSummary* process) {
    if (process == nullptr || !process->steps) return page.line(fmt::format("  {:<8}{:>12}", side, "none"));
    const StepSummary& steps = *process->steps;
    page.line(fmt::format("  {:<8}{:>12}{:>12}{:>12}{:>12}{:>12}", side, format_count(steps.count),
                          format_time(steps.p50), format_time(steps.p99), format_time(steps.p999),
                          format_time(steps.worst)));
  };
  constexpr size_t kMaxShown = 8;
  for (const auto& [before, after] :
       std::span(comparison.processes).first(std::min(comparison.processes.size(), kMaxShown))) {
    if ((before == nullptr || !before->steps) && (after == nullptr || !after->steps)) continue;
    page.end_line();
    if (comparison.processes.size() > 1) page.line(process_label(before != nullptr ? *before : *after));
    page.line(fmt::format("{:<10}{:>12}{:>12}{:>12}{:>12}{:>12}", "Steps", "count", "median", "p99", "p99.9",
                          "worst"),
              Style::Strong);
    row("before", before);
    row("after", after);
  }
}

void write_environment(const Comparison& comparison, Page& page) {
  const std::map<std::string, std::string> words = {{"uid", "user id"},
                                                    {"jit-cache", "JIT cache"},
                                                    {"jit-cache-state", "JIT cache at the start"},
                                                    {"module-loading", "module loading"},
                                                    {"persistence", "persistence mode"},
                                                    {"gpus", "GPUs"},
                                                    {"cupti", "CUPTI"}};
  page.end_line();
  if (comparison.environment.empty())
    return page.line("Nothing that a trace holds of the surroundings differs.");
  page.line("Surroundings", Style::Strong);
  for (const auto& [what, before, after] : comparison.environment) {
    const auto word = words.find(what);
    const std::string nothing = what.starts_with("CUDA_") ? "unset" : "unknown";
    page.line(fmt::format("  {}: {} → {}", word != words.end() ? word->second : what,
                          before.empty() ? nothing : before, after.empty() ? nothing : after));
  }
}

void write_side(std::string_view side, const Report& report, Page& page) {
  page.put(side, Style::Strong);
  if (report.processes.empty()) {
    page.line("no GPU call was seen, so there is nothing to compare with.", Style::Alarm);
  } else {
    const size_t others = report.processes.size() - 1;
    page.line(headline(report.processes[0]) +
              (others == 0 ? "" : ", and " + counted(others, "more process", "more processes")));
  }
  write_caveats(report, page);
  write_warmup_note(report, page);
}

}  // namespace

std::string comparison_text(const Report& before, const Report& after, const Comparison& comparison,
                            bool colour) {
  Page page(colour);
  const Verdict& verdict = comparison.verdict;
  page.line(verdict_line(verdict, before.unit_word()),
            verdict.trend == Trend::Slower ? Style::Alarm : Style::Strong);
  write_side("Before: ", before, page);
  write_side("After:  ", after, page);
  if (before.processes.empty() || after.processes.empty()) return page.text();
  if (!verdict.differences.empty()) page.end_line();
  for (const std::string& line : verdict_table(verdict, before.unit_word())) page.line(line);
  size_t shown = 0;
  for (const Comparison::Findings& pair : comparison.findings) {
    if (!matters(pair.before) && !matters(pair.after)) continue;
    write_pair(pair, after, page);
    ++shown;
  }
  if (shown == 0) {
    page.end_line();
    page.line("Neither run has a warning.");
  }
  write_steps(comparison, page);
  write_environment(comparison, page);
  return page.text();
}

}  // namespace coldtrace
