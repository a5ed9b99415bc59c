#include "collector/report/view_data.h"

#include <cmath>

#include "collector/events/base_name.h"
#include "collector/report/coverage.h"
#include "collector/report/excerpt_data.h"
#include "collector/report/kernel_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "collector/report/text_report.h"
#include "collector/report/time_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

// These keep the page under 5 MB.
constexpr size_t kMaxViewed = 150;
constexpr size_t kBucketsInAll = 12'000;
constexpr size_t kMaxTableRows = 1000;
constexpr size_t kLongestText = 600;

double rounded_ms(Nanos time) { return std::round(static_cast<double>(time) / 100) / 10'000; }

Json series_data(const std::vector<StepSeries::Bucket>& buckets, Nanos shift, size_t room) {
  Json series;
  const size_t merged = (buckets.size() + room - 1) / room;
  for (size_t first = 0; first < buckets.size(); first += merged) {
    StepSeries::Bucket bucket;
    for (size_t index = first; index < std::min(first + merged, buckets.size()); ++index)
      bucket.add(buckets[index]);
    series["at_ms"].push_back(rounded_ms(bucket.longest_at + shift));
    series["count"].push_back(bucket.count);
    series["min_ms"].push_back(rounded_ms(bucket.shortest));
    series["usual_ms"].push_back(rounded_ms(bucket.usual()));
    series["max_ms"].push_back(rounded_ms(bucket.longest));
  }
  return series;
}

Json process_data(const Report& report, const ProcessSummary& process) {
  Json object = {{"label", process_label(process)}, {"headline", headline(process)}};
  if (const Device* device = device_of({}, process)) object["device"] = device->name;
  if (!process.steps) return object;
  const StepSummary& steps = *process.steps;
  object["steps"] = {{"count", steps.count},
                     {"p50_ms", ms(steps.p50)},
                     {"p99_ms", ms(steps.p99)},
                     {"worst_ms", ms(steps.worst)}};
  if (steps.series != nullptr && !steps.series->empty()) {
    object["series"] = series_data(*steps.series, since_start(report, process, 0),
                                   std::max<size_t>(kBucketsInAll / report.processes.size(), 8));
  }
  return object;
}

Json exhibit_data(const Report& report, const Finding& finding, uint64_t id) {
  const ProcessSummary& process = report.processes[finding.process];
  const Nanos shift = since_start(report, process, 0);
  Json object = {{"id", id},
                 {"process", finding.process},
                 {"place", whereabouts(finding, report)},
                 {"notes", notes_on(finding, process)}};
  if (const std::string note = spread_note(finding, report); !note.empty()) object["notes"].push_back(note);
  const auto* spike = std::get_if<Spike>(&finding.detail);
  if (spike == nullptr || spike->occurrences == nullptr) return object;
  Json& spikes = object["spikes"];
  for (const Spike::Occurrence& one : *spike->occurrences) {
    spikes["at_ms"].push_back(rounded_ms(one.stall.start + shift));
    spikes["ms"].push_back(rounded_ms(one.time));
    spikes["step"].push_back(one.step ? Json(*one.step) : Json());
  }
  return object;
}

Json table_data(const TimeTables::Table& table) {
  std::vector<const TimeTables::Table::value_type*> rows;
  for (const auto& row : table) rows.push_back(&row);
  std::ranges::stable_sort(rows, std::greater(), [](const auto* row) { return row->second.times.total(); });
  Json object = {{"rows", Json::array()}, {"left_out", rows.size() - std::min(rows.size(), kMaxTableRows)}};
  rows.resize(std::min(rows.size(), kMaxTableRows));
  for (const auto* entry : rows) {
    const auto& [name, row] = *entry;
    object["rows"].push_back({{"name", short_kernel_name(name)},
                              {"kind", row.kind},
                              {"count", row.count},
                              {"first_ms", ms(row.first)},
                              {"median_ms", ms(row.times.at(0.5))},
                              {"p99_ms", ms(row.times.at(0.99))},
                              {"worst_ms", ms(row.times.worst())},
                              {"total_ms", row.times.total() / kMillisecond}});
    if (object["rows"].back()["name"] != name) object["rows"].back()["full_name"] = name;
  }
  return object;
}

void tame_texts(Json& node) {
  if (node.is_structured()) {
    for (Json& child : node) tame_texts(child);
  } else if (node.is_string()) {
    auto& text = node.get_ref<std::string&>();
    text = text.size() > kLongestText ? printable(text.substr(0, kLongestText)) + "…" : printable(text);
  }
}

Json page_data(const std::string& title, Report report) {
  const size_t left_out = report.findings.size() - std::min(report.findings.size(), kMaxViewed);
  report.findings.resize(report.findings.size() - left_out);
  Json root = report_tree(report);
  root.erase("steps");
  root.update({{"title", title},
               {"caveats", caveats_of(report)},
               {"findings_left_out", left_out},
               {"processes", Json::array()},
               {"exhibits", Json::array()}});
  for (const ProcessSummary& process : report.processes)
    root["processes"].push_back(process_data(report, process));
  for (const Finding& finding : report.findings)
    root["exhibits"].push_back(exhibit_data(report, finding, root["exhibits"].size() + 1));
  for (Json& finding : root["findings"]) finding.erase("kernels");
  return root;
}

void add_restored(const LiveFinding& live, Json& root) {
  Json finding = live_finding_tree(live);
  finding.erase("kernels");
  const Json site = finding.value("site", Json::object());
  const std::string file = base_name(site.value("file", ""));
  root["exhibits"].push_back({{"process", root["processes"].size()},
                              {"place", site.contains("line") ? file + ":" + site["line"].dump() : file},
                              {"notes", Json::array({"This is from before the service was restarted."})},
                              {"last_seen_at", finding.value("last_seen_at", "")}});
  root["processes"].push_back({{"label", finding["program"]}, {"headline", finding["program"]}});
  root["findings"].push_back(std::move(finding));
}

std::string compact_text(Json root) {
  tame_texts(root);
  return root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

void Exhibits::consume(const Batch& batch) {
  const auto known = definitions.find(batch.process);
  if (known == definitions.end()) return;  // The file has grown since the first pass.
  excerpts.consume(batch);
  tables.consume(batch, known->second);
}

std::string view_data(const std::string& title, const Report& report, const Exhibits& exhibits) {
  Json root = page_data(title, report);
  ExcerptData excerpts;
  for (size_t index = 0; index < exhibits.excerpts.pairs().size(); ++index) {
    const Excerpts::Pair& pair = exhibits.excerpts.pairs()[index];
    const Definitions& definitions = exhibits.definitions.at(pair.process);
    const Nanos shift = since_start(report, report.processes[report.findings[index].process], 0);
    root["exhibits"][index]["moment"] = excerpts.describe(pair.moment, shift, definitions);
    if (pair.normal) root["exhibits"][index]["normal"] = excerpts.describe(*pair.normal, shift, definitions);
  }
  root.update({{"texts", excerpts.texts()},
               {"calls", table_data(exhibits.tables.calls())},
               {"kernels", table_data(exhibits.tables.kernels())}});
  return compact_text(std::move(root));
}

std::string live_view_data(const std::vector<LiveFinding>& findings, int64_t processes) {
  // Each finding keeps its process as it was when that finding was last seen.
  Report report;
  std::vector<const LiveFinding*> shown;
  std::vector<const LiveFinding*> restored;
  for (const LiveFinding& live : findings) {
    if (shown.size() + restored.size() < kMaxViewed) (live.restored ? restored : shown).push_back(&live);
  }
  std::ranges::stable_sort(shown, std::greater(),
                           [](const LiveFinding* live) { return live->finding().lost; });
  for (const LiveFinding* live : shown) {
    report.findings.push_back(live->finding());
    report.findings.back().process = report.processes.size();
    report.processes.push_back(live->process());
  }
  Json root = page_data("coldtrace serve", report);
  for (const LiveFinding* live : restored) add_restored(*live, root);
  shown.insert(shown.end(), restored.begin(), restored.end());
  root.update({{"live", {{"processes", processes}}},
               {"caveats", Json::array()},
               {"texts", Json::array()},
               {"requests", Json::array()},
               {"findings_left_out", findings.size() - shown.size()}});
  for (size_t index = 0; index < shown.size(); ++index) {
    const LiveFinding& live = *shown[index];
    Json& exhibit = root["exhibits"][index];
    exhibit["id"] = live.id;
    if (!live.restored) exhibit["last_seen_at"] = format_utc(live.last_seen_at);
    if (!live.trace.empty()) exhibit["window"] = "window?finding=" + std::to_string(live.id);
  }
  return compact_text(std::move(root));
}

}  // namespace coldtrace
