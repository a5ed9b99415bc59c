#include "collector/report/gate.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/text_report.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

std::vector<std::string> doubts_about(const Report& report, const GateRule& rule) {
  const auto any_process = [&](auto holds) { return std::ranges::any_of(report.processes, holds); };
  if (saw_no_call(report)) return {std::string("no GPU call was seen; ") + advice_for_no_call(report)};
  std::vector<std::string> doubts;
  if (coverage_of(report).dropped > 0)
    doubts.emplace_back("events were lost; record again, with a free core for the collector");
  // A killed process has handed over all its calls, and that is how many services end.
  if (!report.file_flaws.empty() || any_process([](const ProcessSummary& process) {
        return process.state == ProcessState::Running || process.state == ProcessState::Corrupt;
      })) {
    doubts.emplace_back("part of the run is not in the trace; record it again");
  }
  if (report.deadline &&
      !any_process([&](const ProcessSummary& process) { return report.units_of(process) != nullptr; }))
    doubts.emplace_back("no steps were found to hold against the deadline; run the loop for longer");
  if (!rule.after_warmup_only) return doubts;
  if (is_never_warm(report)) {
    doubts.push_back(why_never_warm(report));
    return doubts;
  }
  // Helpers that hardly use the GPU need no warm-up.
  const uint64_t most = std::ranges::max(report.processes, {}, &ProcessSummary::launches).launches;
  for (const ProcessSummary& process : report.processes) {
    if (!process.warm_since && process.launches > most / 100)
      doubts.push_back("in " + process_label(process) + ", " + why_never_warm(report));
  }
  return doubts;
}

}  // namespace

GateResult apply_gate(const Report& report, const GateRule& rule) {
  GateResult result{doubts_about(report, rule)};
  for (const Finding& finding : report.findings) {
    // Every program has some bottleneck.
    const bool picked = rule.kinds.empty()
                            ? !std::holds_alternative<Bottleneck>(finding.detail)
                            : std::ranges::find(rule.kinds, kind_name(finding)) != rule.kinds.end();
    const bool is_error = finding.severity == Severity::Error;  // The program never got further.
    if (!picked || finding.severity == Severity::Info ||
        (rule.after_warmup_only && !finding.after_warmup && !is_error))
      continue;
    if (finding.worst < rule.forgiven_below && !is_error) {
      ++result.forgiven;
    } else {
      result.failures.push_back(&finding);
    }
  }
  for (const ProcessSummary& process : report.processes) {
    const StepSummary* units = report.units_of(process);
    if (units == nullptr) continue;
    result.misses += std::ranges::count_if(units->misses, [&](const DeadlineMiss& miss) {
      return !rule.after_warmup_only || is_after_warmup(miss, process);
    });
  }
  return result;
}

std::string gate_text(const Report& report, const GateRule& rule, const GateResult& result, bool colour) {
  Page page(colour);
  write_caveats(report, page);
  constexpr size_t kMaxWarmupsTold = 8;
  size_t told = 0;
  for (const ProcessSummary& process : report.processes) {
    if (!rule.after_warmup_only || !process.warm_since || ++told > kMaxWarmupsTold) continue;
    page.line(fmt::format("{} warmed up for {}, and then ran for {}.", process_label(process),
                          format_time(std::max<Nanos>(*process.warm_since - process.first_at, 0)),
                          format_time(process.last_at - *process.warm_since)));
  }
  for (size_t index = 0; index < result.failures.size(); ++index)
    write_finding(fmt::format("{}. ", index + 1), *result.failures[index], report, page);
  write_misses(report, rule.after_warmup_only, page);
  if (!result.failures.empty() || report.deadline) page.end_line();

  const std::string scope =
      (rule.kinds.empty() ? "" : fmt::format(" of kind {}", fmt::join(rule.kinds, " or "))) +
      (rule.after_warmup_only ? " after warm-up" : "");
  const std::string forgiven = result.forgiven == 0 ? ""
                                                    : fmt::format(" ({} under {} forgiven)", result.forgiven,
                                                                  format_time(rule.forgiven_below));
  for (const std::string& doubt : result.doubts) page.line("Failed: " + doubt + ".", Page::Style::Alarm);
  if (result.misses > 0) {
    page.line("Failed: " + counted(result.misses, report.unit_word(), report.unit_word() + std::string("s")) +
                  " missed the deadline" + (rule.after_warmup_only ? " after warm-up." : "."),
              Page::Style::Alarm);
  }
  if (!result.failures.empty()) {
    page.line("Failed: " + counted(result.failures.size(), "warning", "warnings") + scope + forgiven + ".",
              Page::Style::Alarm);
  } else if (result.passed()) {
    page.line("Passed: no warning" + scope + forgiven + ".", Page::Style::Strong);
  }
  return page.text();
}

}  // namespace coldtrace
