#include "collector/view/live_page.h"

#include "collector/events/base_name.h"
#include "collector/report/plain_text.h"
#include "collector/report/wording.h"
#include "collector/view/report_data.h"
#include "collector/view/step_data.h"

namespace coldtrace {
namespace {

constexpr size_t kLoadBins = 120;

struct Card {
  const LiveFinding* live = nullptr;
  Json finding;
  std::vector<uint64_t> earlier_ids;
};

// A trouble that gets much worse, or outlives a restart, is logged again under a new id. It has one card.
std::vector<Card> cards_of(const std::vector<LiveFinding>& newest_first, size_t& left_out) {
  std::vector<Card> cards;
  std::map<std::string, size_t> positions;
  for (const LiveFinding& live : newest_first) {
    Json finding = live_finding_tree(live);
    const Json identity = {finding["program"],           finding["user"], finding["pid"],
                           finding.value("host_pid", 0), finding["key"],  finding.contains("period")};
    const auto [position, is_new] = positions.try_emplace(page_text(identity), cards.size());
    if (is_new) {
      cards.push_back({&live, std::move(finding)});
    } else {
      cards[position->second].earlier_ids.push_back(live.id);
    }
  }
  left_out = cards.size() - std::min(cards.size(), kMaxFindingsOnPage);
  cards.resize(cards.size() - left_out);
  std::ranges::stable_sort(cards, std::greater(), [](const Card& card) {
    return std::tuple(!card.live->restored, card.finding["severity"] == "error", card.live->is_after_warmup(),
                      card.finding["lost_ms"].get<double>());
  });
  return cards;
}

// A process that has left stays as it was when its first card was last seen.
Report report_of(const std::vector<Card>& cards, std::vector<ProcessSummary> watched) {
  Report report{.processes = std::move(watched)};
  for (const Card& card : cards) {
    if (card.live->restored) continue;
    const ProcessSummary& own = card.live->process();
    Finding& finding = report.findings.emplace_back(card.live->finding());
    finding.process =
        std::ranges::find(report.processes, own.id, &ProcessSummary::id) - report.processes.begin();
    if (finding.process == report.processes.size()) report.processes.push_back(own);
  }
  return report;
}

Json load_of(const ProcessSummary& process, Nanos shift) {
  if (!process.steps || !process.steps->gpu_busy) return {};
  GpuLoad load({process.first_at, process.last_at}, kLoadBins);
  std::optional<Nanos> last_end;
  for (const StepSeries::Bucket& bucket : *process.steps->series) {
    load.add_estimate({last_end.value_or(bucket.span.start), bucket.span.end},
                      static_cast<Nanos>(bucket.gpu_busy));
    last_end = bucket.span.end;
  }
  Json data = load_data(load, shift);
  if (!data.is_null() && !process.steps->sampled_gpu_busy) data["basis"] = "measured";
  return data;
}

Json restored_exhibit(const Json& finding) {
  const Json site = finding.value("site", Json::object());
  const std::string file = base_name(site.value("file", ""));
  return {{"place", site.contains("line") ? file + ":" + site["line"].dump() : file},
          {"notes", Json::array({"This is from before the service was restarted."})}};
}

void add_card(Card card, size_t index, Json& root) {
  const LiveFinding& live = *card.live;
  if (live.restored) root["exhibits"].push_back(restored_exhibit(card.finding));
  Json& exhibit = root["exhibits"][index];
  exhibit["id"] = live.id;
  if (!live.restored) exhibit["place"] = place_of(live.finding());
  exhibit["live"] = {
      {"program", live.restored ? card.finding["program"] : Json(process_label(live.process()))},
      {"last_seen_at", card.finding.value("last_seen_at", "")},
      {"earlier_ids", card.earlier_ids}};
  if (!live.trace.empty()) exhibit["live"]["window"] = "window?finding=" + std::to_string(live.id);
  for (const char* field : {"id", "program", "user", "noticed_at", "last_seen_at", "host_pid", "trace"})
    card.finding.erase(field);
  if (card.finding["kind"] != "hang") card.finding.erase("kernels");
  root["report"]["findings"][index] = std::move(card.finding);
  root["leading"].push_back(index);
}

}  // namespace

std::string live_page_data(ServiceState state) {
  size_t left_out = 0;
  std::vector<Card> cards = cards_of(state.findings, left_out);
  const size_t watched = state.watched.size();
  const Report report = report_of(cards, std::move(state.watched));
  // The service gives each process's times from its own first call.
  std::vector<TimeAxis> axes;
  axes.reserve(report.processes.size());
  for (const ProcessSummary& process : report.processes) axes.push_back({axes.size(), 0, -process.first_at});
  Json root = report_data("coldtrace serve", report, axes);
  root.update({{"live", {{"processes", state.processes}, {"watched", watched}, {"dropped", state.dropped}}},
               {"caveats", Json::array()},
               {"leading", Json::array()},
               {"findings_left_out", left_out}});
  for (size_t index = 0; index < report.processes.size(); ++index) {
    if (Json load = load_of(report.processes[index], axes[index].shift); !load.is_null())
      root["processes"][index]["gpu_load"] = std::move(load);
  }
  for (size_t index = 0; index < cards.size(); ++index) add_card(std::move(cards[index]), index, root);
  return page_text(std::move(root));
}

}  // namespace coldtrace
