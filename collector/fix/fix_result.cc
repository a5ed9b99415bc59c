#include "collector/fix/fix_result.h"

#include <spdlog/fmt/fmt.h>

#include "collector/analysis/stats/quantiles.h"
#include "collector/fix/deployment.h"
#include "collector/report/advice/advice.h"
#include "collector/report/json_tree.h"
#include "collector/report/page.h"
#include "collector/report/plain_text.h"
#include "collector/report/verdict_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr const char* kCacheNote =
    "A cache's gain applies where it would not otherwise persist, as in a new container.";

bool keeps_cache(const FixResult& result) {
  return std::ranges::any_of(result.tried,
                             [](const FixResult::Tried& one) { return one.is_kept() && one.fix.is_cache(); });
}

std::string signed_time(Nanos time) { return (time < 0 ? "-" : "") + format_time(std::abs(time)); }

std::string why_not_kept(const FixResult::Tried& tried) {
  if (!tried.objection.empty() || tried.is_kept()) return tried.objection;
  return tried.gain && tried.gain->trend() == Trend::Slower ? "it is slower" : "its gain is within the noise";
}

std::string conclusion(const FixResult& result) {
  if (!result.failure.empty()) return result.failure;
  const std::string what =
      result.until.empty() ? "the end of the first step, plus later first calls" : "the mark " + result.until;
  if (result.verdict() == Trend::Faster) {
    return fmt::format("Faster: {} in place of {} ({}× sooner), from the command's start to {}.",
                       format_time(result.after()), format_time(result.before),
                       format_number(ratio(result.before, result.after())), what);
  }
  if (result.tried.empty())
    return fmt::format(
        "Nothing to gain: no setting or cache would shorten the {} from the command's start to {}.",
        format_time(result.before), what);
  return fmt::format(
      "Nothing gained beyond the noise, so nothing is kept. It takes {} from the command's start to {}.{}",
      format_time(result.before), what,
      result.verdict() == Trend::Unclear ? " More --runs might show a gain." : "");
}

void write_tried(const FixResult& result, Page& page) {
  const auto row = [&](const std::array<std::string, 5>& cells) {
    page.line(fmt::format("  {:<48}{:>9}{:>10}  {:<22}{}", cells[0], cells[1], cells[2], cells[3], cells[4]));
  };
  page.end_line();
  row({"Fix", "Expected", "Measured", "95% interval", "Kept"});
  for (const FixResult::Tried& one : result.tried) {
    row({one.fix.text, format_time(one.fix.expected), one.gain ? signed_time(one.gain->time) : "",
         one.gain ? signed_time(one.gain->low) + " to " + signed_time(one.gain->high) : "",
         one.is_kept() ? "yes" : "no: " + why_not_kept(one)});
  }
  if (result.tried.size() > 1) page.line("Each gain is measured on top of the fixes above it.");
  if (keeps_cache(result)) page.line(kCacheNote);
}

}  // namespace

Nanos FixResult::after() const {
  Nanos time = before;
  for (const Tried& one : tried) time -= one.gain && one.is_kept() ? one.gain->time : 0;
  return std::max<Nanos>(together && time != before ? before - together->time : time, 1);
}

Trend FixResult::verdict() const {
  if (std::ranges::any_of(tried, &Tried::is_kept)) return Trend::Faster;
  const auto is_open = [](const Tried& one) { return !one.gain || one.gain->trend() == Trend::Unclear; };
  return !failure.empty() || std::ranges::any_of(tried, is_open) ? Trend::Unclear : Trend::Same;
}

std::vector<FixResult::LeftToUser> fixes_left_to_user(const Report& report, size_t process) {
  constexpr size_t kMaxListed = 5;
  const std::vector<StartFix> own = start_fixes(report, process);
  std::vector<FixResult::LeftToUser> left;
  for (const Finding& finding : report.findings) {
    if (finding.process != process || finding.severity == Severity::Info) continue;
    const Fix fix = fixes_for(finding, report.processes[process]).front();
    const bool gains = fix.kind->effect != FixKind::Effect::Moves || finding.after_warmup;
    const bool is_tried = std::ranges::count(own, fix.kind->id, &StartFix::id) > 0 ||
                          (fix.kind->has(FixKind::kAutomatic) && fix.kind->id.ends_with("-cache"));
    if (fix.saving && gains && !is_tried)
      left.push_back({std::string(fix.kind->id), text_of(fix), place_of(finding), *fix.saving});
  }
  std::ranges::stable_sort(left, std::greater(), &FixResult::LeftToUser::expected);
  left.resize(std::min(left.size(), kMaxListed));
  return left;
}

std::string fix_text(const FixResult& result, bool colour) {
  Page page(colour);
  page.paragraph("", conclusion(result));
  if (!result.tried.empty() && result.failure.empty()) write_tried(result, page);
  for (const Deployment& one : deployments_of(result)) {
    page.end_line();
    page.line(one.title, Page::Style::Strong);
    for (const std::string& line : one.lines) page.line("  " + line);
  }
  if (!result.left.empty()) {
    page.end_line();
    page.line("These are left to you, since they need an edit or a setting that fix does not make:",
              Page::Style::Strong);
  }
  for (const FixResult::LeftToUser& one : result.left)
    page.paragraph(fmt::format("{:>10}  ", format_time(one.expected)),
                   (one.place.empty() ? "" : one.place + ": ") + one.text);
  return page.text();
}

std::string fix_json(const FixResult& result) {
  Json root = {{"schema", 1},
               {"verdict", trend_name(result.verdict())},
               {"summary", conclusion(result)},
               {"failed", !result.failure.empty()},
               {"folder", result.folder.root},
               {"runs", result.runs}};
  if (result.failure.empty())
    root.update({{"before_ms", ms(result.before)}, {"after_ms", ms(result.after())}});
  if (keeps_cache(result)) root["note"] = kCacheNote;
  root.update({{"fixes", Json::array()}, {"edits", Json::array()}, {"environment", result.variables}});
  for (const FixResult::Tried& one : result.tried) {
    Json& entry = root["fixes"].emplace_back(Json{{"id", one.fix.id},
                                                  {"text", one.fix.text},
                                                  {"kept", one.is_kept()},
                                                  {"expected_ms", ms(one.fix.expected)}});
    if (one.gain)
      entry.update(
          {{"measured_ms", ms(one.gain->time)}, {"low", ms(one.gain->low)}, {"high", ms(one.gain->high)}});
    set_text(entry, "reason", why_not_kept(one));
  }
  for (const FixResult::LeftToUser& one : result.left) {
    Json& entry = root["edits"].emplace_back(
        Json{{"id", one.id}, {"text", one.text}, {"expected_ms", ms(one.expected)}});
    set_text(entry, "place", one.place);
  }
  for (const Deployment& one : deployments_of(result)) root[one.name] = one.lines;
  return as_text(root);
}

}  // namespace coldtrace
