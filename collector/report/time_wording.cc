#include "collector/report/time_wording.h"

#include <spdlog/fmt/fmt.h>

#include <numeric>

#include "collector/analysis/stats/quantiles.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr double kLeastShown = 0.01;
constexpr size_t kMaxCategoriesShown = 4;

std::string pace_of(const StepSummary& steps) {
  return fmt::format("{} ({} a second, p99 {}, worst {})", format_time(steps.mean()),
                     format_number(steps.per_second()), format_time(steps.p99), format_time(steps.worst));
}

std::string why_no_steps(const ProcessSummary& process) {
  const uint64_t launches = process.launches + process.graph_launches;
  if (launches == 0) return "it launched no kernel";
  if (launches == 1) return "it launched only one kernel";
  return fmt::format(
      "its {} never repeat a sequence three times, and it waits for them only once or not at all",
      counted(launches, "launch", "launches"));
}

}  // namespace

std::vector<std::pair<Category, Nanos>> largest_first(const Budget& budget) {
  std::vector<std::pair<Category, Nanos>> parts;
  for (size_t category = 0; category < budget.size(); ++category) {
    if (budget[category] > 0) parts.emplace_back(static_cast<Category>(category), budget[category]);
  }
  std::ranges::stable_sort(parts, std::greater(), &std::pair<Category, Nanos>::second);
  return parts;
}

std::string_view category_words(Category category) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"GPU", "copies", "collectives", "launching", "host work", "waiting for input", "blocked", "preempted",
       "initialising", "tracing", "unknown"});
  static_assert(kWords.size() == kCategoryNames.size());
  return kWords[static_cast<size_t>(category)];
}

std::string budget_text(const Budget& budget) {
  const Nanos total = std::reduce(budget.begin(), budget.end());
  std::string text;
  size_t shown = 0;
  for (const auto& [category, time] : largest_first(budget)) {
    if (ratio(time, total) < kLeastShown || shown++ == kMaxCategoriesShown) break;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_percent(ratio(time, total)),
                        category_words(category));
  }
  return text;
}

std::string headline(const ProcessSummary& process) {
  std::string text = process_label(process);
  if (const Device* device = device_of({}, process)) {
    text += " · " + device->name;
    if (process.devices_used.size() > 1) text += fmt::format(" and {} more", process.devices_used.size() - 1);
  }
  const WallTime& time = process.time;
  text += fmt::format(" · {}: start-up {}", format_time(time.total()), format_time(time.startup));
  const std::string steps = process.steps ? counted(process.steps->timed, "step", "steps") : "work";
  for (const auto& [word, part] : {std::pair<std::string, Nanos>(steps, time.steps),
                                   {"idle", time.idle},
                                   {"hung", time.hung},
                                   {"shutdown", time.shutdown}}) {
    if (part > 0) text += fmt::format(", {} {}", word, format_time(part));
  }
  return text;
}

std::string step_line(const ProcessSummary& process) {
  if (!process.steps) return "No steps were found: " + why_no_steps(process) + ".";
  const StepSummary& steps = *process.steps;
  std::string text =
      fmt::format("Step {} · idle {}", pace_of(steps), format_percent(steps.share_of_span(steps.idle)));
  if (steps.gpu_busy) text += " · GPU busy " + format_percent(steps.share_of_span(*steps.gpu_busy));
  if (const std::optional<Interval> range = steps.sampled_gpu_busy)
    text += fmt::format(" (sampled: {} to {})", format_percent(steps.share_of_span(range->start)),
                        format_percent(steps.share_of_span(range->end)));
  return steps.total > 0 ? text + " · " + budget_text(steps.budget) : text;
}

std::vector<std::string> other_series_lines(const ProcessSummary& process) {
  std::vector<std::string> lines;
  lines.reserve(process.other_series.size());
  for (const StepSummary& steps : process.other_series)
    lines.push_back(
        fmt::format("Another loop: {} of {}", counted(steps.count, "step", "steps"), pace_of(steps)));
  return lines;
}

std::string noise_line(const Finding& finding) {
  return fmt::format("Noise: {} cost {} in all, mostly {}; they made a {} take up to {}.",
                     counted(finding.count, "small stall", "small stalls"), format_time(finding.lost),
                     finding.causes.empty() ? "unknown" : cause_name(finding.causes.front().cause),
                     std::get<Spike>(finding.detail).in_steps ? "step" : "call", format_time(finding.worst));
}

}  // namespace coldtrace
