// One finding of the JSON report.
#include "collector/events/demangle.h"
#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "collector/report/first_call_wording.h"
#include "collector/report/json_tree.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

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

void add_evidence(Json& object, const NamedEvidence& evidence, Cause cause) {
  const Evidence& observed = evidence.observed;
  if (cause == Cause::Preempted) {
    if (observed.cpu) object["cpu"] = *observed.cpu;
    set_text(object, "affinity", evidence.allowed_cpus);
    if (observed.preemptor && observed.preemptor->pid != 0) {
      object["rival"] = {{"pid", observed.preemptor->pid},
                         {"name", evidence.preemptor_name},
                         {"basis", observed.preemptor->measured != 0 ? "measured" : "inferred"}};
    }
  }
  if (cause == Cause::CpuQuota && observed.quota)
    object["quota"] = {{"ms", ms(observed.quota->quota)},
                       {"period_ms", ms(observed.quota->period)},
                       {"cgroup_version", observed.quota->version}};
  if (cause == Cause::ChildProcess) set_text(object, "child", evidence.child);
  if (cause == Cause::OtherThread || cause == Cause::StreamWait) {
    object["held_by"] = {{"thread", observed.other_thread}, {"api", evidence.other_api}};
    if (evidence.other_site) object["held_by"]["site"] = site_tree(*evidence.other_site);
  }
  if (evidence.where && traits_of(cause).has(CauseTraits::kOwnLine))
    object["stalled_in"] = site_tree(*evidence.where);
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
  if (detail.late) object["late"] = late_rank_tree(*detail.late);
  if (detail.gpu_busy) object["gpu_busy_ms"] = ms(*detail.gpu_busy);
  for (const Bottleneck::Line& line : detail.lines)
    object["lines"].push_back({{"site", site_tree(line.site)}, {"share", rounded(line.share)}});
  if (detail.workers != 0 || detail.has_no_workers) object["workers"] = detail.workers;
  if (detail.workers_busy) object["workers_busy"] = rounded(*detail.workers_busy);
  if (detail.next)
    object["next"] = {{"cause", cause_name(detail.next->cause)}, {"ms", ms(detail.next->time)}};
}

void add_detail(Json& object, const Hang& detail) { add_hang(object, detail); }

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
  if (detail.is_sampled) object["times_basis"] = "sampled";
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

}  // namespace

Json site_tree(const Site& site) {
  Json object;
  set_text(object, "function", site.function);
  set_text(object, "file", site.file);
  if (site.line != 0) object["line"] = site.line;
  if (site.offset != 0) object["offset"] = site.offset;
  return object;
}

Json finding_tree(const Finding& finding, const Report& report) {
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
  if (finding.site) object["site"] = site_tree(*finding.site);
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

}  // namespace coldtrace
