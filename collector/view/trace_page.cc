#include "collector/view/trace_page.h"

#include <deque>

#include "collector/analysis/analysis.h"
#include "collector/events/demangle.h"
#include "collector/view/html_page.h"
#include "collector/view/kernel_labels.h"
#include "collector/view/places.h"
#include "collector/view/report_data.h"
#include "collector/view/step_data.h"
#include "collector/view/table_data.h"
#include "collector/view/timeline_data.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxPageBytes = 10'000'000;
constexpr size_t kSlicesOnPage = 280'000;
constexpr size_t kLoadBinsOnPage = 40'000;

class TracePage {
 public:
  TracePage(const AnalysedTraces& traces, const PageOptions& options, const std::vector<FindingPlace>& places,
            size_t slices)
      : traces_(traces),
        report_(traces.report),
        options_(options),
        places_(places),
        axes_(time_axes(report_)),
        shared_{SlicePool(windows_of(report_, places, axes_, options.range, slices), slices),
                TimeTable(extent()), TimeTable(extent())} {
    const size_t processes = std::max<size_t>(report_.processes.size(), 1);
    shared_.steps_each = kStepsOnPage * slices / kSlicesOnPage / processes;
    shared_.bins_each = std::clamp<size_t>(kLoadBinsOnPage / processes, 16, 600);
    shared_.is_crowded = 2 * coverage_of(report_).events > slices;
    for (size_t index = 0; index < report_.processes.size(); ++index)
      details_.emplace_back(index, report_.processes[index], traces.definitions_of(index), axes_[index].shift,
                            shared_);
  }

  std::string html() {
    read_again();
    Json root = report_data(options_.title, report_, axes_);
    root["command"] = options_.command;
    if (options_.range) root["range"] = span_data(*options_.range, 0);
    for (size_t index = 0; index < places_.size(); ++index) add_place(index, root["exhibits"][index]);
    for (size_t index = 0; index < details_.size(); ++index) add_steps(index, root["processes"][index]);
    add_opening(root);
    Json timelines = add_tables_and_timelines(root);
    return html_page(page_text(std::move(root)), page_text(std::move(timelines)));
  }

 private:
  // Of all the events, on the axes.
  Interval extent() const {
    Interval whole;
    for (size_t index = 0; index < axes_.size(); ++index)
      whole.end = std::max(whole.end, report_.processes[index].last_at + axes_[index].shift);
    return whole;
  }

  // The analysis gives the same account as before, and this time its units are kept.
  void read_again() {
    std::map<ProcessId, ProcessDetail*> by_id;
    for (size_t index = 0; index < details_.size(); ++index)
      by_id[report_.processes[index].id] = &details_[index];
    Analysis analysis({.warmup = report_.warmup, .unit_names = {.step = report_.unit_names.step}},
                      [&](ProcessId process) { return by_id.at(process); });
    traces_.read([&](Batch batch) {
      const auto detail = by_id.find(batch.process);
      if (detail == by_id.end()) return;  // The file has grown since the first pass.
      detail->second->consume(batch);
      analysis.consume(std::move(batch));
    });
    analysis.finish_processes();
  }

  // The step of that loop which holds most of the interval.
  const StepRecord* step_at(size_t process, Key series, Interval interval) {
    const std::vector<StepRecord>& steps = details_[process].steps();
    const auto share_of = [&](const StepRecord& step) {
      return step.series == series ? overlap(step.interval, {interval.start, interval.end + 1}) : 0;
    };
    const auto best = std::ranges::max_element(steps, {}, share_of);
    return best != steps.end() && 2 * share_of(*best) > interval.length() ? &*best : nullptr;
  }

  Json focus_data(size_t process, FindingPlace::Kind kind, Key series, Interval interval) {
    const StepRecord* step = kind == FindingPlace::Kind::Step ? step_at(process, series, interval) : nullptr;
    Json focus = span_data(step != nullptr ? step->interval : interval, axes_[process].shift);
    focus["kind"] = step != nullptr ? "step" : kind == FindingPlace::Kind::Kernel ? "kernel" : "moment";
    focus["ms"] = ms(step != nullptr ? step->time : interval.length());
    if (step != nullptr) focus["number"] = step->index;
    return focus;
  }

  void add_place(size_t index, Json& exhibit) {
    const size_t process = report_.findings[index].process;
    const FindingPlace& place = places_[index];
    const Json focus = exhibit["focus"] = focus_data(process, place.kind, place.series, place.moment);
    if (!std::holds_alternative<Bottleneck>(report_.findings[index].detail))
      exhibit["moment"] = span_data(place.moment, axes_[process].shift);
    if (!place.usual) return;
    // Where the host runs ahead, a stall delays a later step, and its own step proves nothing.
    if (Json usual = focus_data(process, place.kind, place.series, *place.usual);
        usual["kind"] == focus["kind"] && usual["ms"] < focus["ms"])
      exhibit["usual"] = std::move(usual);
  }

  void add_steps(size_t index, Json& object) {
    ProcessDetail& detail = details_[index];
    if (Json load = load_data(detail.load(), axes_[index].shift); !load.is_null())
      object["gpu_load"] = std::move(load);
    const std::optional<StepSummary>& steps = report_.processes[index].steps;
    if (!steps) return;
    if (detail.has_every_step()) object.erase("step_groups");
    object["single_steps"] = single_steps_data(detail.steps(), steps->key, axes_[index].shift);
    if (const std::optional<Interval> usual = step_like(*steps, steps->p50))
      object["usual"] = focus_data(index, FindingPlace::Kind::Step, steps->key, *usual);
  }

  void add_opening(Json& root) const {
    if (options_.finding_key.empty() || report_.processes.empty()) return;
    const Interval moment = options_.moment.value_or(Interval{});
    const auto shown = std::span(report_.findings).first(places_.size());
    // Fewer seconds can give the same trouble another key.
    const auto likeness = [&](const Finding& one) {
      return std::pair(key_of(one) == options_.finding_key, one.time_in(moment));
    };
    const auto best = std::ranges::max_element(shown, {}, likeness);
    if (best != shown.end() && likeness(*best) > std::pair(false, Nanos{0})) {
      root["opens_on"] = {{"finding", best - shown.begin() + 1}};
    } else {
      root["opens_on"] = {
          {"moment", span_data(options_.moment.value_or(life_of(report_.processes[0])), axes_[0].shift)}};
    }
  }

  std::map<std::string, std::string> kernel_labels(const std::vector<SlicePool::Kept>& kept) const {
    std::set<std::string> names;
    for (const auto& [name, row] : costliest_rows(shared_.kernels)) names.insert(*name);
    for (size_t index = 0; index < kept.size(); ++index) {
      std::set<NameId> ids;
      for (const TimelineSlice& slice : kept[index].slices) {
        if (slice.layer == Layer::Stream) ids.insert(slice.name);
        if (slice.call_kind == CallKind::Launch) ids.insert(slice.subject);
      }
      for (const NameId id : ids) names.insert(demangle(traces_.definitions_of(index).name(id)));
    }
    return distinct_labels(names);
  }

  // Returns the timelines, which the page reads only when it needs them.
  Json add_tables_and_timelines(Json& root) {
    for (const TimeTable* table : {&shared_.calls, &shared_.kernels}) {
      for (const auto& [name, row] : costliest_rows(*table))
        shared_.pool.keep(row->all.worst_process, row->worst);
    }
    std::vector<SlicePool::Kept> kept = shared_.pool.finish();
    const std::map<std::string, std::string> labels = kernel_labels(kept);
    TimelineData timelines(labels);
    Json lanes = Json::array();
    bool is_partial = false;
    for (size_t index = 0; index < kept.size(); ++index) {
      const Json& omissions = root["processes"][index]["omissions"] =
          omissions_data(kept[index], {report_.processes[index].first_at, report_.processes[index].last_at},
                         axes_[index].shift);
      is_partial = is_partial || !omissions.empty();
      lanes.push_back(
          timelines.describe(std::move(kept[index]), axes_[index].shift, traces_.definitions_of(index)));
    }
    root["calls"] = table_data(shared_.calls, {}, is_partial);
    root["kernels"] = table_data(shared_.kernels, labels, is_partial);
    return {{"texts", timelines.texts()}, {"styles", timelines.styles()}, {"lanes", std::move(lanes)}};
  }

  const AnalysedTraces& traces_;
  const Report& report_;
  const PageOptions& options_;
  const std::vector<FindingPlace>& places_;
  std::vector<TimeAxis> axes_;
  ProcessDetail::Shared shared_;
  std::deque<ProcessDetail> details_;
};

}  // namespace

std::string trace_page(const AnalysedTraces& traces, const PageOptions& options) {
  const std::vector<FindingPlace> places = places_of_findings(traces, kMaxFindingsOnPage);
  std::string page;
  // Only a trace that is at several of the limits at once needs a second try.
  for (const size_t slices : {kSlicesOnPage, kSlicesOnPage / 3, kSlicesOnPage / 20}) {
    page = TracePage(traces, options, places, slices).html();
    if (page.size() <= kMaxPageBytes) break;
  }
  return page;
}

}  // namespace coldtrace
