#include "collector/report/json_report.h"

#include <cmath>
#include <numeric>

#include "collector/analysis/stats/quantiles.h"
#include "collector/events/demangle.h"
#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "collector/report/first_call_wording.h"
#include "collector/report/json_tree.h"
#include "collector/report/plain_text.h"
#include "collector/report/request_text.h"
#include "collector/report/time_wording.h"
#include "collector/report/verdict_wording.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

double rounded(double value) { return std::round(value * 1000) / 1000; }

void set_text(Json& object, const char* field, const std::string& text) {
  if (!text.empty()) object[field] = text;
}

void set_rank(Json& object, const ProcessSummary& process) {
  if (const std::optional<uint32_t> rank = rank_of(process.info)) object["rank"] = *rank;
}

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

void add_detail(Json& object, const FirstCall& detail) {
  set_text(object, "binary", detail.binary);
  set_text(object, "library", detail.owner.empty() ? detail.library : detail.owner);
  for (const std::string& kernel : detail.kernels) object["kernels"].push_back(demangle(kernel));
  if (detail.compilations != 0) object["compilations"] = detail.compilations;
  if (detail.stack_bytes != 0) object["stack_bytes"] = detail.stack_bytes;
  for (const Victim& victim : detail.victims) {
    Json entry = {{"thread", victim.thread}, {"waited_ms", ms(victim.waited)}};
    set_text(entry, "api", victim.api);
    set_text(entry, "kernel", demangle(victim.kernel));
    object["victims"].push_back(entry);
  }
}

Json describe(const Site& site) {
  Json object;
  set_text(object, "function", site.function);
  set_text(object, "file", site.file);
  if (site.line != 0) object["line"] = site.line;
  if (site.offset != 0) object["offset"] = site.offset;
  return object;
}

void add_evidence(Json& object, const NamedEvidence& evidence, Cause cause) {
  const Evidence& clues = evidence.clues;
  if (cause == Cause::Preempted) {
    if (clues.cpu) object["cpu"] = *clues.cpu;
    set_text(object, "affinity", evidence.allowed_cpus);
    if (clues.rival && clues.rival->pid != 0) {
      object["rival"] = {{"pid", clues.rival->pid},
                         {"name", evidence.rival_name},
                         {"basis", clues.rival->measured != 0 ? "measured" : "inferred"}};
    }
  }
  if (cause == Cause::CpuQuota && clues.quota)
    object["quota"] = {{"ms", ms(clues.quota->quota)},
                       {"period_ms", ms(clues.quota->period)},
                       {"cgroup_version", clues.quota->version}};
  if (cause == Cause::ChildProcess) set_text(object, "child", evidence.child);
  if (cause == Cause::OtherThread || cause == Cause::StreamWait) {
    object["held_by"] = {{"thread", clues.other_thread}, {"api", evidence.other_api}};
    if (evidence.other_site) object["held_by"]["site"] = describe(*evidence.other_site);
  }
  if (evidence.where && traits_of(cause).has(CauseTraits::kOwnLine))
    object["stalled_in"] = describe(*evidence.where);
}

void add_detail(Json& object, const Spike& detail) {
  if (detail.shift)
    object["shift"] = {{"step_ms", ms(detail.shift->level)}, {"lasted_ms", ms(detail.shift->lasted)}};
  if (detail.read_back)
    object["read_back"] = {{"copies", detail.read_back->copies}, {"bytes", detail.read_back->bytes}};
  if (detail.is_noise) object["noise"] = true;
  if (detail.late_peer) object["late_pid"] = detail.late_peer->pid;
  if (!detail.period) return;
  if (detail.period->time) object["period"]["ms"] = ms(*detail.period->time);
  if (detail.period->steps) object["period"]["steps"] = rounded(*detail.period->steps);
}

void add_detail(Json& object, const IdleWake& detail) {
  object["idle_ms"] = ms(detail.threshold);
  for (const IdleWake::Point& point : detail.curve) {
    Json row = {{"idle_ms", ms(point.pause)}, {"count", point.count}, {"host_ms", ms(point.call)}};
    if (point.device != 0) row["device_ms"] = ms(point.device);
    object["wakes"].push_back(row);
  }
}

void add_detail(Json& object, const HiddenSync& detail) { object["share"] = rounded(detail.share); }

void add_detail(Json& object, const Bottleneck& detail) {
  object.update({{"share", rounded(detail.share())},
                 {"step_ms", ms(detail.step)},
                 {"predicted_step_ms", ms(detail.step - detail.gain)},
                 {"upper_bound", detail.is_upper_bound},
                 {"launches", rounded(detail.launches)},
                 {"waits", rounded(detail.waits)}});
  if (detail.gpu_busy) object["gpu_busy_ms"] = ms(*detail.gpu_busy);
  for (const Bottleneck::Line& line : detail.lines)
    object["lines"].push_back({{"site", describe(line.site)}, {"share", rounded(line.share)}});
  if (detail.workers != 0 || detail.has_no_workers) object["workers"] = detail.workers;
  if (detail.workers_busy) object["workers_busy"] = rounded(*detail.workers_busy);
  if (detail.next)
    object["next"] = {{"cause", cause_name(detail.next->cause)}, {"ms", ms(detail.next->time)}};
}

Json describe(const Fallback& fallback) {
  Json object = {{"forced_by", Json::array()}};
  if (fallback.by_pointer) object["forced_by"].push_back("pointer");
  if (fallback.by_dimension) object["forced_by"].push_back("dimension");
  if (fallback.multiple != 0) object["multiple"] = fallback.multiple;
  if (fallback.similar_kernels > 0)
    object["similar"] = {{"kernels", fallback.similar_kernels}, {"share", rounded(fallback.similar_share)}};
  return object;
}

Json describe(const Fault& fault) {
  Json object = {{"noticed_by", fault.noticed_by}, {"count", fault.count}, {"launches", Json::array()}};
  for (const Fault::Launch& launch : fault.launches) {
    object["launches"].push_back(
        {{"kernel", demangle(launch.kernel)}, {"count", launch.count}, {"alignment", launch.alignment}});
  }
  if (fault.needs != 0) object.update({{"type", fault.type}, {"needs", fault.needs}});
  return object;
}

void add_detail(Json& object, const Misaligned& detail) {
  for (const PointerArgument& pointer : detail.pointers) {
    object["pointers"].push_back(
        {{"argument", pointer.argument}, {"byte", pointer.byte}, {"alignment", pointer.alignment()}});
    if (pointer.from_start) object["pointers"].back()["offset"] = *pointer.from_start;
  }
  if (detail.fault) object["fault"] = describe(*detail.fault);
  if (detail.fallback) object["fallback"] = describe(*detail.fallback);
  if (!detail.fault && !detail.without_device_times) object["share"] = rounded(detail.share);
  if (detail.whole_graph) object["whole_graph"] = true;
  set_text(object, "compared_with", demangle(detail.best_kernel));
  if (detail.measured) object["slowdown"] = rounded(detail.classes.front().slowdown);
  if (detail.estimated_slowdown != 0) object["estimated_slowdown"] = detail.estimated_slowdown;
  if (detail.classes.empty()) return;
  std::vector<AlignmentClass> classes = detail.classes;
  classes.push_back(detail.best);
  for (const AlignmentClass& entry : classes) {
    Json row = {{"alignment", entry.alignment}, {"launches", entry.launches}, {"median_ms", ms(entry.time)}};
    if (detail.measured) row["slowdown"] = rounded(entry.slowdown);
    object["alignments"].push_back(row);
  }
}

void add_spread(Json& object, const Spread& spread, const Report& report) {
  for (const Spread::Member& member : spread.members) {
    Json entry = {{"pid", report.processes[member.process].info.pid}};
    set_rank(entry, report.processes[member.process]);
    entry.update({{"count", member.count}, {"lost_ms", ms(member.lost)}, {"worst_ms", ms(member.worst)}});
    object["ranks"].push_back(entry);
  }
  object.update({{"job_size", spread.job_size}, {"stands_out", spread.stands_out}});
  if (spread.others_lost) object["others_lost_ms"] = ms(*spread.others_lost);
}

Json describe(const Fix& fix) {
  Json object = {{"id", fix.kind->id}, {"text", text_of(fix)}, {"effect", effect_name(fix.kind->effect)}};
  if (fix.saving) object["saving_ms"] = ms(*fix.saving);
  if (fix.saving && fix.is_upper_bound) object["upper_bound"] = true;
  object["automatic"] = fix.kind->has(FixKind::kAutomatic);
  if (fix.kind->has(FixKind::kUntried)) object["untried"] = true;
  set_text(object, "condition", fix.condition);
  set_text(object, "trade_off", trade_off_of(fix));
  for (const auto& [name, value] : fix.parameters) {
    if (!value.empty()) object["parameters"][name] = value;
  }
  return object;
}

Json describe(const Finding& finding, const Report& report) {
  const ProcessSummary& process = report.processes[finding.process];
  Json object = {{"kind", kind_name(finding)},
                 {"key", unique_key_of(finding, report.findings)},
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
  if (finding.site) object["site"] = describe(*finding.site);
  set_text(object, "phase", finding.phase);
  object.update({{"count", finding.count}, {"lost_ms", ms(finding.lost)}, {"worst_ms", ms(finding.worst)}});
  if (finding.typical) object["typical_ms"] = ms(*finding.typical);
  object.update({{"first_at_ms", ms(since_start(report, process, finding.first_at))},
                 {"after_warmup", finding.after_warmup},
                 {"causes", Json::array()}});
  for (const CauseShare& share : finding.causes) {
    object["causes"].push_back({{"cause", cause_name(share.cause)},
                                {"ms", ms(share.time)},
                                {"basis", share.measured ? "measured" : "inferred"},
                                {"evidence", evidence_for(finding, share, process.info)}});
  }
  for (const Fix& fix : fixes_for(finding, process)) object["fixes"].push_back(describe(fix));
  if (finding.has(Cause::PtxJit))
    set_text(object, "jit_cache", std::string(jit_cache_name(std::get<FirstCall>(finding.detail).jit_cache)));
  if (const auto* spike = std::get_if<Spike>(&finding.detail))
    add_evidence(object, spike->evidence, finding.leading_cause());
  std::visit([&object](const auto& detail) { add_detail(object, detail); }, finding.detail);
  if (finding.spread) add_spread(object, *finding.spread, report);
  return object;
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
    object.update(
        {{"gpu_busy", rounded(steps.share_of_span(*steps.gpu_busy))}, {"gpu_busy_basis", "measured"}});
  object.update({{"budget", describe(steps.budget, steps.timed)}, {"kernels", Json::array()}});
  for (const StepSummary::Kernel& kernel : steps.kernels)
    object["kernels"].push_back({{"kernel", kernel.name.empty() ? "(graphs)" : demangle(kernel.name)},
                                 {"count", rounded(kernel.count)},
                                 {"ms", ms(kernel.time)}});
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
  if (request.site) object["site"] = describe(*request.site);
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

// ASCII, so that no control character from a traced program reaches a terminal.
std::string as_text(const Json& root) {
  return root.dump(2, ' ', true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

Json report_tree(const Report& report) {
  Json root = {{"schema", 1},
               {"trace", describe_trace(report)},
               {"time", Json::array()},
               {"steps", Json::array()},
               {"requests", Json::array()},
               {"findings", Json::array()}};
  for (const ProcessSummary& process : report.processes) {
    root["time"].push_back(describe(process.time, process));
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
  for (const Finding& finding : report.findings) root["findings"].push_back(describe(finding, report));
  return root;
}

std::string json_report(const Report& report) { return as_text(report_tree(report)); }

std::string json_live_findings(const std::vector<LiveFinding>& findings) {
  Json root = {{"schema", 1}, {"findings", Json::array()}};
  for (const LiveFinding& live : findings) {
    Json& entry = root["findings"].emplace_back(Json{{"id", live.id},
                                                     {"program", program_name(live.process().info)},
                                                     {"user", live.owner.user},
                                                     {"noticed_at", format_utc(live.noticed_at)},
                                                     {"last_seen_at", format_utc(live.last_seen_at)}});
    if (live.owner.pid != 0) entry["host_pid"] = live.owner.pid;
    set_text(entry, "trace", live.trace);
    entry.update(describe(live.finding(), live.report));
  }
  return as_text(root);
}

std::string json_comparison(const Report& before, const Report& after, const Comparison& comparison) {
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
    if (pair.before != nullptr) entry["before"] = describe(*pair.before, before);
    if (pair.after != nullptr) entry["after"] = describe(*pair.after, after);
  }
  for (const auto& [one, other] : comparison.processes) {
    Json entry;
    if (one != nullptr && one->steps) entry["before"] = describe(*one->steps, *one);
    if (other != nullptr && other->steps) entry["after"] = describe(*other->steps, *other);
    if (!entry.empty()) root["steps"].push_back(entry);
  }
  for (const Comparison::Difference& difference : comparison.surroundings) {
    Json& entry = root["surroundings"].emplace_back(Json{{"what", difference.what}});
    set_text(entry, "before", difference.before);
    set_text(entry, "after", difference.after);
  }
  return as_text(root);
}

}  // namespace coldtrace
