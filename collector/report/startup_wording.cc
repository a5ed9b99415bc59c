#include "collector/report/startup_wording.h"

#include <spdlog/fmt/fmt.h>

#include "collector/analysis/policy.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/report/advice/start_fixes.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxItemsShown = 5;
constexpr size_t kMaxPartsShown = 5;
constexpr double kLeastPartShown = 0.01;

bool lacks_early_samples(const Startup& startup) {
  return !startup.was_watched && startup.before_first_call > 0;
}

std::string item_text(const Startup::Item& item, StartPart part) {
  const std::string name = !item.is_jit        ? item.name
                           : item.name.empty() ? "PTX JIT"
                                               : "PTX JIT for " + item.name;
  const bool tells_cache = part != StartPart::Imports && item.cache != CacheUse::Unknown;
  return fmt::format("{} {}{}", name, format_time(item.time),
                     !tells_cache                  ? ""
                     : item.cache == CacheUse::Hit ? " (cache hit)"
                                                   : " (cache miss)");
}

std::string gain_sentence(const Report& report, size_t process) {
  Nanos gain = 0;
  for (const StartFix& fix : likely_start_fixes(report, process)) gain += fix.expected;
  const Nanos startup = report.processes[process].time.startup;
  return ratio(gain, startup) >= policy::kLargeShare
             ? " coldtrace fix can remove about " + format_time(gain) + " of it."
             : "";
}

}  // namespace

std::string_view part_words(const Startup& startup, StartPart part) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"starting the program", "imports", "reading files", "uploading", "starting CUDA", "loading GPU code",
       "compiling", "autotuning", "capturing graphs", "waiting for other ranks", "host work", "GPU work",
       "tracing", "unknown"});
  static_assert(kWords.size() == kStartPartNames.size());
  if (part == StartPart::Unknown && lacks_early_samples(startup)) return "before the first GPU call";
  return kWords[static_cast<size_t>(part)];
}

std::vector<StartPart> largest_parts(const Startup& startup) {
  std::vector<StartPart> parts;
  for (size_t part = 0; part < startup.parts.size(); ++part) {
    if (startup.parts[part].time > 0) parts.push_back(static_cast<StartPart>(part));
  }
  std::ranges::stable_sort(parts, std::greater(), [&](StartPart part) { return startup[part].time; });
  return parts;
}

std::string detail_of(const Startup& startup, StartPart part) {
  const Startup::Part& own = startup[part];
  if (part == StartPart::Unknown && lacks_early_samples(startup))
    return "the time before the first GPU call, which coldtrace record would split";
  if (own.bytes > 0) {
    const auto rate =
        static_cast<uint64_t>(std::min(static_cast<double>(own.bytes) * ratio(kSecond, own.time), 1e18));
    return fmt::format("{} at {}/s", format_bytes(own.bytes), format_bytes(rate));
  }
  std::string text;
  for (const Startup::Item& item : std::span(own.items).first(std::min(own.items.size(), kMaxItemsShown))) {
    if (ratio(item.time, own.time) >= kLeastPartShown)
      text += (text.empty() ? "" : ", ") + item_text(item, part);
  }
  if (part != StartPart::Imports || !startup.was_watched) return text;
  return text + (own.uncached() > 0 ? "; compiling bytecode took " + format_time(own.uncached())
                                    : "; no bytecode was compiled");
}

std::string startup_line(const Report& report, size_t process) {
  const ProcessSummary& summary = report.processes[process];
  const Startup& startup = summary.startup;
  std::string text;
  size_t shown = 0;
  bool needs_record = false;
  for (const StartPart part : largest_parts(startup)) {
    if (ratio(startup[part].time, summary.time.startup) < kLeastPartShown || shown++ == kMaxPartsShown) break;
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", format_time(startup[part].time),
                        part_words(startup, part));
    if (startup[part].bytes > 0) text += " (" + detail_of(startup, part) + ")";
    needs_record = needs_record || (part == StartPart::Unknown && lacks_early_samples(startup));
  }
  if (text.empty()) return text;
  return "Start-up: " + text + "." +
         (needs_record ? " coldtrace record would split the time before that call." : "") +
         gain_sentence(report, process);
}

void write_startup_table(const Report& report, size_t process, Page& page) {
  const ProcessSummary& summary = report.processes[process];
  const Startup& startup = summary.startup;
  page.end_line();
  page.paragraph(
      "", fmt::format("Start-up{} took {}{}.{}",
                      report.processes.size() > 1 ? " of " + process_label(summary) : "",
                      format_time(summary.time.startup),
                      summary.steps ? "; the first step ended at " + format_time(startup.first_step) : "",
                      gain_sentence(report, process)));
  for (const StartPart part : largest_parts(startup)) {
    const std::string time = format_time(startup[part].time);
    const std::string detail = detail_of(startup, part);
    page.paragraph(std::string(11 - std::min<size_t>(columns(time), 8), ' ') + time + "  ",
                   part == StartPart::Unknown && !detail.empty()
                       ? detail
                       : std::string(part_words(startup, part)) + (detail.empty() ? "" : ": " + detail));
  }
}

}  // namespace coldtrace
