#include "collector/report/json_report.h"

#include <numeric>

#include "collector/analysis/stats/quantiles.h"
#include "collector/events/demangle.h"
#include "collector/report/coverage.h"
#include "collector/report/json_tree.h"
#include "collector/report/plain_text.h"
#include "collector/report/request_text.h"
#include "collector/report/startup_wording.h"
#include "collector/report/time_wording.h"
#include "collector/report/verdict_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

Json describe(const ProcessSummary& process) {
  constexpr std::array<const char*, 5> kStates = {"running", "exited", "vanished", "corrupt", "detached"};
  const ProcessInfo& info = process.info;
  Json object = {{"pid", info.pid}};
  set_rank(object, process);
  set_text(object, "name", info.fact("program"));
  set_text(object, "script", info.fact("script"));
  set_text(object, "host", info.fact("host"));
  set_text(object, "level", info.level);
  set_text(object, "driver", info.fact("driver"));
  set_text(object, "module_loading", info.fact("module-loading"));
  set_text(object, "persistence", info.fact("persistence"));
  set_text(object, "opencl", info.fact("opencl"));
  set_text(object, "imported_from", info.fact("imported-from"));
  set_text(object, "saved_for", info.fact("saved-for"));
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
    if (device.major == 0) object["devices"].back().erase("architecture");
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
  for (const SkippedFile& file : report.skipped_files)
    trace["skipped"].push_back({{"path", file.path}, {"reason", file.is_archive ? "archive" : "no-trace"}});
  for (const auto& [source, why] : coverage.unavailable) {
    trace["unavailable"].push_back({{"source", source}, {"reason", why}});
    if (coverage.reason_codes.contains(source))
      trace["unavailable"].back()["code"] = coverage.reason_codes.at(source);
  }
  for (const ProcessSummary& process : report.processes) {
    trace["processes"].push_back(describe(process));
    if (process.warm_since)
      trace["processes"].back()["warm_at_ms"] = ms(since_start(report, process, *process.warm_since));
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

// For one of `count` units.
Json describe(const Budget& budget, uint64_t count) {
  const Nanos total = std::reduce(budget.begin(), budget.end());
  Json parts = Json::array();
  for (const auto& [category, time] : largest_first(budget))
    parts.push_back({{"category", kCategoryNames[static_cast<size_t>(category)]},
                     {"ms", ms(time) / static_cast<double>(std::max<uint64_t>(count, 1))},
                     {"share", rounded(ratio(time, total))}});
  return parts;
}

Json describe(const StepSummary& steps, const ProcessSummary& process) {
  constexpr std::array<const char*, 3> kSources = {"marker", "sequence", "waits"};
  Json object = {{"pid", process.info.pid},
                 {"source", kSources[static_cast<size_t>(steps.source)]},
                 {"count", steps.count},
                 {"mean_ms", ms(steps.total) / static_cast<double>(std::max<uint64_t>(steps.timed, 1))},
                 {"p50_ms", ms(steps.p50)},
                 {"p99_ms", ms(steps.p99)},
                 {"p999_ms", ms(steps.p999)},
                 {"worst_ms", ms(steps.worst)},
                 {"per_second", steps.per_second()},
                 {"idle_share", rounded(steps.share_of_span(steps.idle))}};
  if (steps.gpu_busy)
    object.update({{"gpu_busy", rounded(steps.share_of_span(*steps.gpu_busy))},
                   {"gpu_busy_basis", steps.sampled_gpu_busy ? "sampled" : "measured"}});
  if (const std::optional<Interval> range = steps.sampled_gpu_busy)
    object.update({{"gpu_busy_low", rounded(steps.share_of_span(range->start))},
                   {"gpu_busy_high", rounded(steps.share_of_span(range->end))}});
  object.update({{"budget", describe(steps.budget, steps.timed)}, {"kernels", Json::array()}});
  for (const StepSummary::Kernel& kernel : steps.kernels) {
    object["kernels"].push_back({{"kernel", kernel.name.empty() ? "(graphs)" : demangle(kernel.name)},
                                 {"count", rounded(kernel.count)},
                                 {"ms", ms(kernel.time)}});
    if (kernel.error > 0)
      object["kernels"].back().update({{"basis", "sampled"},
                                       {"low_ms", ms(std::max<Nanos>(kernel.time - kernel.error, 0))},
                                       {"high_ms", ms(kernel.time + kernel.error)}});
  }
  for (const auto& [operation, time] : steps.operations)
    object["operations"][operation.empty() ? "other" : std::string(operation)] = ms(time);
  return object;
}

Json describe(const WallTime& time, const ProcessSummary& process) {
  Json object = {{"pid", process.info.pid}};
  set_rank(object, process);
  object["wall_ms"] = ms(time.total());
  for (const auto& [part, length] : {std::pair("startup", time.startup),
                                     {"steps", time.steps},
                                     {"idle", time.idle},
                                     {"hung", time.hung},
                                     {"shutdown", time.shutdown}})
    object["parts"].push_back({{"part", part}, {"ms", ms(length)}});
  return object;
}

Json describe(const Startup::Item& item, StartPart part) {
  Json object = {{"name", item.name}, {"ms", ms(item.time)}};
  if (item.is_jit) object["jit"] = true;
  if (item.cache == CacheUse::Unknown) return object;
  if (part != StartPart::Imports) object["cache"] = item.cache == CacheUse::Hit ? "hit" : "miss";
  object["uncached_ms"] = ms(item.uncached);
  return object;
}

Json describe(const Startup& startup, const ProcessSummary& process) {
  Json object = {{"pid", process.info.pid}};
  set_rank(object, process);
  object.update({{"ms", ms(process.time.startup)},
                 {"first_step_ms", ms(startup.first_step)},
                 {"watched", startup.was_watched},
                 {"parts", Json::array()}});
  for (const StartPart part : largest_parts(startup)) {
    Json& entry = object["parts"].emplace_back(Json{{"part", kStartPartNames[static_cast<size_t>(part)]},
                                                    {"ms", ms(startup[part].time)},
                                                    {"detail", detail_of(startup, part)}});
    if (startup[part].bytes > 0) entry["bytes"] = startup[part].bytes;
    for (const Startup::Item& item : startup[part].items) entry["items"].push_back(describe(item, part));
  }
  return object;
}

void add_misses(Json& object, const StepSummary& steps, const Report& report, const ProcessSummary& process) {
  object["missed"] = steps.missed;
  Json& misses = object["deadline_misses"] = Json::array();
  for (const DeadlineMiss& miss : steps.misses) {
    misses.push_back({{"at_ms", ms(since_start(report, process, miss.step.start))},
                      {"time", format_utc(process.info.time_of_day(miss.step.start))},
                      {"ms", ms(miss.time)},
                      {"cause", cause_name(miss.cause)},
                      {"after_warmup", is_after_warmup(miss, process)}});
    set_text(misses.back(), "label", miss.label);
  }
}

Json describe(const RequestSummary::Request& request, const ProcessSummary& process, const Report& report) {
  Json object = {{"label", request.label},
                 {"at_ms", ms(since_start(report, process, request.interval.start))},
                 {"ms", ms(request.interval.length())},
                 {"launches", request.launches},
                 {"budget", describe(request.budget, 1)},
                 {"causes", Json::array()},
                 {"findings", Json::array()}};
  for (const CauseShare& share : request.causes)
    object["causes"].push_back({{"cause", cause_name(share.cause)},
                                {"ms", ms(share.time)},
                                {"basis", share.measured ? "measured" : "inferred"}});
  for (const Finding* finding : findings_in(request, process, report))
    object["findings"].push_back(unique_key_of(*finding, report.findings));
  set_text(object, "behind", request.behind);
  if (request.site) object["site"] = site_tree(*request.site);
  return object;
}

Json describe(const RequestSummary& requests, const ProcessSummary& process, const Report& report) {
  Json object = {{"pid", process.info.pid}};
  set_rank(object, process);
  object.update({{"name", report.unit_names.request},
                 {"count", requests.count},
                 {"mean_ms", ms(requests.total) / static_cast<double>(requests.count)},
                 {"p50_ms", ms(requests.p50)},
                 {"p99_ms", ms(requests.p99)},
                 {"worst_ms", ms(requests.worst)},
                 {"per_second", requests.per_second()},
                 {"budget", describe(requests.budget, requests.count)}});
  object["slowest"] = Json::array();
  for (const RequestSummary::Request& request : requests.slowest)
    object["slowest"].push_back(describe(request, process, report));
  if (report.deadline) add_misses(object, requests, report, process);
  return object;
}

void add_verdict(Json& root, const Verdict& verdict, const std::string& unit) {
  root["verdict"] = trend_name(verdict.trend);
  set_text(root, "reason", why_unclear(verdict, unit));
  root.update({{"runs", {{"before", verdict.runs[0]}, {"after", verdict.runs[1]}}},
               {"changes", Json::array()},
               {"budget", Json::array()}});
  for (const Verdict::Difference& one : verdict.differences) {
    const double scale = one.measure == Verdict::Measure::Throughput ? 1 : 1.0 / kMillisecond;
    root["changes"].push_back({{"what", measure_name(one.measure)},
                               {"before", one.before * scale},
                               {"after", one.after * scale},
                               {"ratio", one.ratio()},
                               {"low", one.low},
                               {"high", one.high},
                               {"verdict", trend_name(one.trend)}});
  }
  for (const auto& [category, before, after] : verdict.categories)
    root["budget"].push_back({{"category", kCategoryNames[static_cast<size_t>(category)]},
                              {"before_ms", ms(before)},
                              {"after_ms", ms(after)}});
}

}  // namespace

Json report_tree(const Report& report) {
  Json root = {{"schema", 1},
               {"trace", describe_trace(report)},
               {"time", Json::array()},
               {"startup", Json::array()},
               {"steps", Json::array()},
               {"requests", Json::array()},
               {"jobs", Json::array()},
               {"findings", Json::array()}};
  for (const ProcessSummary& process : report.processes) {
    root["time"].push_back(describe(process.time, process));
    root["startup"].push_back(describe(process.startup, process));
    if (process.requests) root["requests"].push_back(describe(*process.requests, process, report));
    if (!process.steps) continue;
    Json& steps = root["steps"].emplace_back(describe(*process.steps, process));
    set_rank(steps, process);
    if (process.steps->others_p50) steps["others_p50_ms"] = ms(*process.steps->others_p50);
    steps["other_series"] = Json::array();
    for (const StepSummary& other : process.other_series)
      steps["other_series"].push_back(describe(other, process));
    if (report.deadline && report.unit_names.request.empty())
      add_misses(steps, *process.steps, report, process);
  }
  for (const Job& job : report.jobs) {
    if (job.size > 1) root["jobs"].push_back(job_tree(job, report));
  }
  for (const Finding& finding : report.findings) root["findings"].push_back(finding_tree(finding, report));
  return root;
}

std::string json_report(const Report& report) { return as_text(report_tree(report)); }

Json live_finding_tree(const LiveFinding& live) {
  if (live.restored) {
    Json entry = Json::parse(live.restored->json);
    if (live.trace.empty()) entry.erase("trace");
    return entry;
  }
  Json entry = {{"id", live.id},
                {"program", program_name(live.process().info)},
                {"user", live.owner.user},
                {"noticed_at", format_utc(live.noticed_at)},
                {"last_seen_at", format_utc(live.last_seen_at)}};
  if (live.owner.pid != 0) entry["host_pid"] = live.owner.pid;
  set_text(entry, "trace", live.trace);
  entry.update(finding_tree(live.finding(), live.report));
  return entry;
}

std::string key_of(const LiveFinding& live) { return live_finding_tree(live).value("key", "unknown"); }

std::string json_live_findings(const std::vector<LiveFinding>& findings) {
  Json root = {{"schema", 1}, {"findings", Json::array()}};
  for (const LiveFinding& live : findings) root["findings"].push_back(live_finding_tree(live));
  return as_text(root);
}

Json comparison_tree(const Report& before, const Report& after, const Comparison& comparison) {
  constexpr std::array<const char*, 5> kChanges = {"gone", "moved", "new", "changed", "same"};
  Json root = {{"schema", 1},
               {"before", describe_trace(before)},
               {"after", describe_trace(after)},
               {"findings", Json::array()},
               {"steps", Json::array()},
               {"surroundings", Json::array()}};
  add_verdict(root, comparison.verdict, before.unit_word());
  for (const Comparison::Findings& pair : comparison.findings) {
    Json& entry = root["findings"].emplace_back(Json{{"change", kChanges[static_cast<size_t>(pair.change)]}});
    if (pair.before != nullptr) entry["before"] = finding_tree(*pair.before, before);
    if (pair.after != nullptr) entry["after"] = finding_tree(*pair.after, after);
  }
  for (const auto& [one, other] : comparison.processes) {
    Json entry;
    if (one != nullptr && one->steps) entry["before"] = describe(*one->steps, *one);
    if (other != nullptr && other->steps) entry["after"] = describe(*other->steps, *other);
    if (!entry.empty()) root["steps"].push_back(entry);
  }
  for (const Comparison::Difference& difference : comparison.environment) {
    Json& entry = root["surroundings"].emplace_back(Json{{"what", difference.what}});
    set_text(entry, "before", difference.before);
    set_text(entry, "after", difference.after);
  }
  return root;
}

std::string json_comparison(const Report& before, const Report& after, const Comparison& comparison) {
  return as_text(comparison_tree(before, after, comparison));
}

}  // namespace coldtrace
