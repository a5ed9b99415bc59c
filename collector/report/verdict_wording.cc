#include "collector/report/verdict_wording.h"

#include <fmt/format.h>

#include "collector/analysis/stats/quantiles.h"
#include "collector/report/plain_text.h"
#include "collector/report/time_wording.h"

namespace coldtrace {
namespace {

using Measure = Verdict::Measure;

std::string measure_words(Measure measure, const std::string& unit) {
  return std::array<std::string, 5>{"mean " + unit, "p99", "throughput", "start-up",
                                    "median " + unit}[static_cast<size_t>(measure)];
}

std::string figure_of(Measure measure, double value) {
  return measure == Measure::Throughput ? format_number(value) + "/s" : format_time(scaled(1, value));
}

}  // namespace

std::string_view trend_name(Trend trend) {
  return std::array{"faster", "slower", "same", "unclear"}[static_cast<size_t>(trend)];
}

std::string_view measure_name(Measure measure) {
  return std::array{"mean", "p99", "per_second", "startup", "p50"}[static_cast<size_t>(measure)];
}

std::string why_unclear(const Verdict& verdict, const std::string& unit) {
  if (verdict.trend != Trend::Unclear) return "";
  switch (verdict.obstacle) {
    case Verdict::Obstacle::NoCalls:
      return "one of the runs has no GPU call";
    case Verdict::Obstacle::OtherProgram:
      return "these are runs of different programs, which have few kernels in common";
    case Verdict::Obstacle::OtherUnits:
      return "the two runs' steps hold different work; name the steps with an NVTX range and --step";
    case Verdict::Obstacle::OtherRanks:
      return "the runs do not have the same ranks";
    case Verdict::Obstacle::NeverWarm:
      return "one of the runs was stopped before its warm-up had ended";
    case Verdict::Obstacle::NoUnits:
      return fmt::format("only one of the runs has {}s", unit);
    case Verdict::Obstacle::Conflict:
      return fmt::format("the mean {} and the throughput moved in opposite directions, as under another load",
                         unit);
    default:
      return "the runs vary too much to tell; make them longer, or give a folder of several runs for each "
             "side";
  }
}

std::string verdict_line(const Verdict& verdict, const std::string& unit) {
  std::string line(trend_name(verdict.trend));
  line[0] = static_cast<char>(std::toupper(line[0]));
  if (!verdict.deciding || verdict.trend == Trend::Unclear)
    return line + ": " + why_unclear(verdict, unit) + ".";
  const Verdict::Difference& main = *verdict.deciding;
  line += fmt::format(": {} {} → {}", measure_words(main.measure, unit), figure_of(main.measure, main.before),
                      figure_of(main.measure, main.after));
  for (const Verdict::Difference& other : verdict.differences) {
    if (other.measure != main.measure)
      line += fmt::format(" · {} {}", measure_words(other.measure, unit), trend_name(other.trend));
  }
  return line;
}

std::vector<std::string> verdict_table(const Verdict& verdict, const std::string& unit) {
  if (verdict.differences.empty()) return {};
  constexpr std::string_view kRow = "{:<20}{:>12}{:>12}{:>8} {:>15}  {}";
  std::vector<std::string> lines = {
      fmt::format("{:<20}{:>12}{:>12}{:>8}{:>16}", "", "before", "after", "ratio", "95% interval")};
  for (const Verdict::Difference& one : verdict.differences) {
    lines.push_back(fmt::format(kRow, measure_words(one.measure, unit), figure_of(one.measure, one.before),
                                figure_of(one.measure, one.after), fmt::format("{:.2f}", one.ratio()),
                                fmt::format("{:.2f} to {:.2f}", one.low, one.high), trend_name(one.trend)));
    if (one.measure != Measure::Mean || (one.trend != Trend::Faster && one.trend != Trend::Slower)) continue;
    for (const auto& [category, before, after] : verdict.categories) {
      if (static_cast<double>(std::abs(after - before)) >= policy::kAlike * std::abs(one.after - one.before))
        lines.push_back(fmt::format("  {:<18}{:>12}{:>12}", category_words(category), format_time(before),
                                    format_time(after)));
    }
  }
  return lines;
}

}  // namespace coldtrace
