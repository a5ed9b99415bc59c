#include "collector/view/report_data.h"

#include "collector/report/advice/start_fixes.h"
#include "collector/report/finding_order.h"
#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "collector/report/startup_wording.h"
#include "collector/report/text_report.h"
#include "collector/report/time_wording.h"
#include "collector/report/wording.h"
#include "collector/view/kernel_labels.h"
#include "collector/view/step_data.h"

namespace coldtrace {
namespace {

constexpr size_t kLongestText = 600;
constexpr size_t kMaxDetailedStarts = 128;
constexpr size_t kSpikesOnPage = 65'536;
constexpr size_t kMaxKernelLists = 64;
constexpr size_t kMaxVictimStacks = 8;

Json startup_data(const Report& report, size_t index) {
  const Startup& startup = report.processes[index].startup;
  const auto width = static_cast<float>(bin_width({0, report.processes[index].time.startup}, Startup::kBins));
  Json object = {{"parts", Json::array()}, {"fixes", Json::array()}};
  for (const StartPart part : largest_parts(startup)) {
    Json& entry = object["parts"].emplace_back(Json{{"words", part_words(startup, part)}});
    if (index >= kMaxDetailedStarts) continue;
    for (const float time : startup[part].when)
      entry["when"].push_back(std::lround(std::ceil(99 * time / width)));
  }
  for (const StartFix& fix :
       index < kMaxDetailedStarts ? likely_start_fixes(report, index) : std::vector<StartFix>())
    object["fixes"].push_back({{"text", fix.text}, {"ms", ms(fix.expected)}});
  return object;
}

// Where each of the report's lists has its entry for the next process.
struct ListPositions {
  size_t steps = 0;
  size_t requests = 0;
};

Json process_data(const Report& report, size_t index, const TimeAxis& axis, ListPositions& next) {
  const ProcessSummary& process = report.processes[index];
  Json object = {{"label", process_label(process)},
                 {"run", axis.run},
                 {"origin_ms", ms(axis.origin)},
                 {"began", format_utc(process.info.time_of_day(life_of(process).start))},
                 {"life", span_data(life_of(process), axis.shift)},
                 {"startup", startup_data(report, index)}};
  if (const Device* device = device_of({}, process)) object["device"] = device->name;
  if (process.requests) object["requests"] = next.requests++;
  if (process.time.hung > 0) object["hung"] = span_data(process.open_unit.interval, axis.shift);
  if (!process.steps) {
    object["no_steps"] = step_line(process);
    return object;
  }
  object["steps"] = next.steps++;
  object["step_groups"] = grouped_steps_data(process, axis.shift,
                                             std::max<size_t>(kStepsOnPage / 2 / report.processes.size(), 4));
  return object;
}

Json spikes_data(const Finding& finding, const std::vector<Spike::Occurrence>& all, Nanos shift) {
  const auto to_microseconds = [](Nanos time) { return rounded(ms(time)); };
  Json spikes;
  for (const Spike::Occurrence& one : all) {
    spikes["at_ms"].push_back(to_microseconds(one.stall.start + shift));
    spikes["ms"].push_back(to_microseconds(std::min(one.time, finding.worst)));
    spikes["step"].push_back(one.step ? Json(*one.step) : Json());
  }
  return spikes;
}

// Of the first victim at each place.
Json victim_stacks(const Hang& hang) {
  Json stacks = Json::array();
  std::set<std::tuple<std::string, std::string, uint32_t>> seen;
  for (size_t index = 0; index < hang.victims.size() && stacks.size() < kMaxVictimStacks; ++index) {
    const ThreadWait& wait = hang.victims[index].wait;
    if (seen.emplace(wait.api, wait.stack.file, wait.stack.line).second)
      stacks.push_back({{"victim", index}, {"thread", thread_tree(wait, true)}});
  }
  return stacks;
}

Json exhibit_data(const Report& report, const Finding& finding, Nanos shift, size_t& spikes_left) {
  Json object = {{"process", finding.process},
                 {"place", place_text(finding, report)},
                 {"notes", notes_on(finding, report.processes[finding.process])}};
  if (const std::string note = spread_note(finding, report); !note.empty()) object["notes"].push_back(note);
  if (const auto* hang = std::get_if<Hang>(&finding.detail)) object["victim_stacks"] = victim_stacks(*hang);
  const auto* spike = std::get_if<Spike>(&finding.detail);
  if (spike != nullptr && spike->occurrences != nullptr && !spike->occurrences->empty() &&
      spike->occurrences->size() <= spikes_left) {
    spikes_left -= spike->occurrences->size();
    object["spikes"] = spikes_data(finding, *spike->occurrences, shift);
  }
  return object;
}

// The analysis leaves a rank that made no GPU call out of its job, but the page must show it.
Json job_data(Job job, const Report& report) {
  std::set<uint32_t> ranks;
  for (const size_t index : job.processes) ranks.insert(rank_of(report.processes[index].info).value_or(0));
  for (size_t index = 0; index < report.processes.size(); ++index) {
    const std::optional<uint32_t> rank = rank_of(report.processes[index].info);
    if (report.processes[index].calls > 0 || !rank || (job.size > 0 && *rank >= job.size) ||
        !ranks.insert(*rank).second)
      continue;
    job.processes.push_back(index);
    job.missing.erase(*rank);
  }
  return {{"processes", job.processes}, {"missing_ranks", job.missing}};
}

// The page has tables of kernels of its own, unless they were only sampled.
void drop_kernel_lists(Json& root) {
  size_t kept = 0;
  for (Json& steps : root["steps"]) {
    if (!steps.contains("gpu_busy_low") || kept++ >= kMaxKernelLists) steps["kernels"] = Json::array();
    std::set<std::string> names;
    for (const Json& kernel : steps["kernels"]) names.insert(kernel["kernel"].get<std::string>());
    const std::map<std::string, std::string> labels = distinct_labels(names);
    for (Json& kernel : steps["kernels"]) kernel["kernel"] = labels.at(kernel["kernel"].get<std::string>());
    steps["other_series"] = Json::array();
    steps.erase("operations");
  }
  for (Json& finding : root["findings"]) {
    if (finding["kind"] != "hang") finding.erase("kernels");
  }
  for (Json& startup : root["startup"]) {
    for (Json& part : startup["parts"]) part.erase("items");
  }
}

void tame_texts(Json& node) {
  if (node.is_structured()) {
    for (Json& child : node) tame_texts(child);
  } else if (node.is_string()) {
    auto& text = node.get_ref<std::string&>();
    text = text.size() > kLongestText ? printable(text.substr(0, kLongestText)) + "…" : printable(text);
  }
}

}  // namespace

Json span_data(Interval interval, Nanos shift) {
  return {{"start_ms", ms(interval.start + shift)}, {"end_ms", ms(interval.end + shift)}};
}

Json report_data(const std::string& title, const Report& report, const std::vector<TimeAxis>& axes) {
  const size_t shown = std::min(report.findings.size(), kMaxFindingsOnPage);
  Json tree = report_tree(report);
  tree["findings"].erase(tree["findings"].begin() + static_cast<ptrdiff_t>(shown), tree["findings"].end());
  drop_kernel_lists(tree);
  Json root = {{"title", title},
               {"caveats", caveats_of(report)},
               {"report", std::move(tree)},
               {"findings_left_out", report.findings.size() - shown},
               {"processes", Json::array()},
               {"exhibits", Json::array()},
               {"leading", Json::array()},
               {"jobs", Json::array()}};
  ListPositions next;
  for (size_t index = 0; index < report.processes.size(); ++index)
    root["processes"].push_back(process_data(report, index, axes[index], next));
  size_t spikes_left = kSpikesOnPage;
  for (size_t index = 0; index < shown; ++index) {
    const Finding& finding = report.findings[index];
    root["exhibits"].emplace_back(
        exhibit_data(report, finding, axes[finding.process].shift, spikes_left))["id"] = index + 1;
  }
  for (const Finding* finding : findings_to_show(report, false)) {
    if (const auto index = static_cast<size_t>(finding - report.findings.data()); index < shown)
      root["leading"].push_back(index);
  }
  for (const Job& job : report.jobs) {
    const bool has_ranks = job.processes.size() > 1 && rank_of(report.processes[job.processes.back()].info);
    if (job.size > 1 || has_ranks) root["jobs"].push_back(job_data(job, report));
  }
  return root;
}

std::string page_text(Json root) {
  tame_texts(root);
  return root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace coldtrace
