#include "collector/cli/outline.h"

#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"
#include "collector/report/text_report.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

std::vector<std::pair<Nanos, Nanos>> moments_of(const Finding& finding) {
  std::vector<std::pair<Nanos, Nanos>> moments;
  const auto* spike = std::get_if<Spike>(&finding.detail);
  if (spike == nullptr) return {{finding.moment().start, finding.moment().end}};
  if (spike->occurrences == nullptr) {
    for (const Interval& shift : spike->moments) moments.emplace_back(shift.start, shift.end);
  } else {
    for (const Spike::Occurrence& one : *spike->occurrences)
      moments.emplace_back(one.stall.start, one.stall.end);
  }
  return moments;
}

Outline::Finding outline_of(const Finding& finding, const ProcessSummary& process) {
  Outline::Finding outline{process.id,
                           std::string(kind_name(finding)),
                           std::string(severity_name(finding.severity)),
                           printable(title_of(finding)),
                           printable(place_of(finding)),
                           printable(remedy_for(finding, process)),
                           finding.count,
                           finding.lost,
                           finding.worst,
                           finding.after_warmup,
                           printable(key_of(finding)),
                           finding.causes.empty() ? "" : std::string(cause_name(finding.leading_cause()))};
  for (const CauseShare& share : finding.causes) {
    outline.causes.push_back({std::string(cause_name(share.cause)), share.time, share.measured,
                              printable(evidence_for(finding, share, process.info))});
  }
  outline.moments = moments_of(finding);
  return outline;
}

void add_account(const ProcessSummary& summary, Outline::Process& process) {
  const WallTime& time = summary.time;
  process.wall_time = {{"startup", time.startup},
                       {"steps", time.steps},
                       {"idle", time.idle},
                       {"hung", time.hung},
                       {"shutdown", time.shutdown}};
  for (size_t part = 0; part < kStartPartNames.size(); ++part) {
    if (const Nanos own = summary.startup.parts[part].time; own > 0)
      process.startup.emplace_back(kStartPartNames[part], own);
  }
}

}  // namespace

Outline outline_of(const Report& report, std::map<ProcessId, Definitions> definitions) {
  Outline outline;
  for (const ProcessSummary& process : report.processes) {
    // Other tools' readers give up at text that is not UTF-8.
    Definitions& known = definitions[process.id];
    for (auto& [id, name] : known.names) name = printable(name);
    for (auto& [id, site] : known.sites) {
      for (std::string* text : {&site.function, &site.file, &site.phase}) *text = printable(*text);
    }
    ProcessInfo info = process.info;
    for (auto& [key, fact] : info.facts) fact = printable(fact);
    const Nanos shift = shift_of(report, process);
    outline.started_at = process.info.time_of_day(0) - shift;
    const auto number = static_cast<uint32_t>(outline.processes.size() + 1);
    outline.processes[process.id] = {
        number, printable(process_label(process)), std::move(info), std::move(known), shift, process.state};
    add_account(process, outline.processes[process.id]);
  }
  for (const Finding& finding : report.findings)
    outline.findings.push_back(outline_of(finding, report.processes[finding.process]));
  outline.caveats = caveats_of(report);
  return outline;
}

}  // namespace coldtrace
