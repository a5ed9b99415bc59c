#include "collector/report/json_report.h"

#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "collector/events/demangle.h"
#include "collector/report/coverage.h"
#include "collector/report/remedies.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

using Json = nlohmann::ordered_json;

double ms(Nanos time) { return static_cast<double>(time) / kMillisecond; }

double rounded(double value) { return std::round(value * 1000) / 1000; }

void set_text(Json& object, const char* field, const std::string& text) {
  if (!text.empty()) object[field] = text;
}

void set_rank(Json& object, const ProcessSummary& process) {
  const std::string text = process.info.fact("RANK");
  uint32_t rank = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), rank).ec == std::errc()) object["rank"] = rank;
}

Json describe(const ProcessSummary& process) {
  constexpr std::array<const char*, 4> kStates = {"running", "exited", "vanished", "corrupt"};
  const ProcessInfo& info = process.info;
  Json object = {{"pid", info.pid}};
  set_rank(object, process);
  set_text(object, "name", info.fact("program"));
  set_text(object, "script", info.fact("script"));
  set_text(object, "host", info.fact("host"));
  set_text(object, "level", info.level);
  set_text(object, "driver", info.fact("driver"));
  object.update({{"state", kStates[static_cast<size_t>(process.state)]},
                 {"events", process.events},
                 {"emitted", process.emitted},
                 {"dropped", process.dropped},
                 {"launches", process.launches},
                 {"kernels", process.kernels},
                 {"graphs", process.graphs},
                 {"devices", Json::array()},
                 {"environment", Json::object()}});
  for (const Device& device : info.devices) {
    object["devices"].push_back(
        {{"device", device.ordinal},
         {"name", device.name},
         {"architecture", "sm_" + std::to_string(device.major) + std::to_string(device.minor)},
         {"used", process.devices_used.contains(device.ordinal)}});
  }
  for (const auto& [name, value] : info.facts) {
    if (name.starts_with("CUDA_")) object["environment"][name] = value;
  }
  return object;
}

Json describe_trace(const Report& report) {
  const Coverage coverage = coverage_of(report);
  Json trace = {{"complete", coverage.gaps.empty()},    {"events", coverage.events},
                {"dropped", coverage.dropped},          {"late", coverage.late},
                {"duration_ms", ms(coverage.duration)}, {"processes", Json::array()},
                {"unavailable", Json::array()},         {"in_flight", Json::array()}};
  if (!coverage.gaps.empty()) trace["incomplete_because"] = coverage.gaps;
  for (const auto& [source, why] : coverage.unavailable)
    trace["unavailable"].push_back({{"source", source}, {"reason", why}});
  for (const ProcessSummary& process : report.processes) {
    trace["processes"].push_back(describe(process));
    for (const OpenCall& call : process.in_flight) {
      trace["in_flight"].push_back({{"pid", process.info.pid},
                                    {"thread", call.thread},
                                    {"api", call.api},
                                    {"since_ms", ms(since_start(report, process, call.since))},
                                    {"for_ms", ms(process.last_at - call.since)}});
    }
  }
  return trace;
}

void add_detail(Json& object, const FirstCall& detail) { set_text(object, "binary", detail.binary); }

void add_detail(Json& object, const Spike& detail) {
  if (!detail.period) return;
  if (detail.period->time) object["period"]["ms"] = ms(*detail.period->time);
  if (detail.period->steps) object["period"]["steps"] = rounded(*detail.period->steps);
}

void add_detail(Json& object, const Misaligned& detail) {
  for (const PointerArgument& pointer : detail.pointers) {
    object["pointers"].push_back(
        {{"argument", pointer.argument}, {"byte", pointer.byte}, {"alignment", pointer.alignment()}});
  }
  if (detail.measured) object["slowdown"] = rounded(detail.classes.front().slowdown);
  if (detail.classes.empty()) return;
  std::vector<AlignmentClass> classes = detail.classes;
  classes.push_back(detail.best);
  for (const AlignmentClass& entry : classes) {
    Json row = {{"alignment", entry.alignment}, {"launches", entry.launches}, {"median_ms", ms(entry.time)}};
    if (detail.measured) row["slowdown"] = rounded(entry.slowdown);
    object["alignments"].push_back(row);
  }
}

Json describe(const Finding& finding, const Report& report) {
  const ProcessSummary& process = report.processes[finding.process];
  Json object = {{"kind", kind_name(finding)},
                 {"severity", severity_name(finding.severity)},
                 {"title", title_of(finding)},
                 {"remedy", remedy_for(finding, process)},
                 {"pid", process.info.pid}};
  set_rank(object, process);
  if (finding.device) {
    object["device"] = *finding.device;
  } else if (process.devices_used.size() == 1) {
    object["device"] = *process.devices_used.begin();
  }
  set_text(object, "api", finding.api);
  set_text(object, "kernel", demangle(finding.kernel));
  if (finding.site) {
    set_text(object["site"], "function", finding.site->function);
    set_text(object["site"], "file", finding.site->file);
    if (finding.site->line != 0) object["site"]["line"] = finding.site->line;
  }
  object.update({{"count", finding.count}, {"lost_ms", ms(finding.lost)}, {"worst_ms", ms(finding.worst)}});
  if (finding.typical) object["typical_ms"] = ms(*finding.typical);
  object.update({{"first_at_ms", ms(since_start(report, process, finding.first_at))},
                 {"after_warmup", finding.after_warmup},
                 {"causes", Json::array()}});
  for (const CauseShare& share : finding.causes) {
    object["causes"].push_back({{"cause", cause_name(share.cause)},
                                {"ms", ms(share.time)},
                                {"basis", share.measured ? "measured" : "inferred"},
                                {"evidence", evidence_for(finding, share)}});
  }
  std::visit([&object](const auto& detail) { add_detail(object, detail); }, finding.detail);
  return object;
}

}  // namespace

std::string json_report(const Report& report) {
  Json root = {{"schema", 1},
               {"trace", describe_trace(report)},
               {"steps", Json::array()},
               {"findings", Json::array()}};
  for (const ProcessSummary& process : report.processes) {
    if (const std::optional<StepSummary>& steps = process.steps) {
      root["steps"].push_back({{"pid", process.info.pid},
                               {"count", steps->count},
                               {"p50_ms", ms(steps->p50)},
                               {"p99_ms", ms(steps->p99)},
                               {"p999_ms", ms(steps->p999)},
                               {"worst_ms", ms(steps->worst)}});
    }
  }
  for (const Finding& finding : report.findings) root["findings"].push_back(describe(finding, report));
  // ASCII, so that no control character from a traced program reaches a terminal.
  return root.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace coldtrace
