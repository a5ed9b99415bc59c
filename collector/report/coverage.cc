#include "collector/report/coverage.h"

#include <fmt/format.h>

#include <algorithm>

#include "collector/analysis/job/ranks.h"
#include "collector/report/plain_text.h"
#include "collector/report/rank_wording.h"
#include "proto/reasons.h"

namespace coldtrace {
namespace {

std::string describe_end(const ProcessSummary& process) {
  switch (process.state) {
    case ProcessState::Running:
      return "was still running when the trace ended";
    case ProcessState::Vanished:
      return "was killed, crashed or called exec, so its last device times are missing";
    case ProcessState::Corrupt:
      return "overwrote the tracer's memory, and was not read further";
    case ProcessState::Exited:
    case ProcessState::Detached:
      break;
  }
  return {};
}

}  // namespace

std::string explain_unavailable(const std::string& stored) {
  const std::optional<Reason> why = decode_reason(stored);
  return why ? sentence_of(*why).data() : stored;
}

Coverage coverage_of(const Report& report) {
  Coverage coverage{.gaps = report.file_flaws};
  uint64_t spikes_left_out = 0;
  uint64_t launches_left_out = 0;
  std::map<std::string, std::vector<const ProcessSummary*>> ends;
  for (const ProcessSummary& process : report.processes) {
    coverage.events += process.events;
    if (!is_window_of_another(process, report)) coverage.dropped += process.dropped;
    coverage.late += process.late;
    spikes_left_out += process.spikes_left_out;
    launches_left_out += process.launches_left_out;
    coverage.duration = std::max(coverage.duration, since_start(report, process, process.last_at));
    coverage.unavailable.insert(process.info.unavailable.begin(), process.info.unavailable.end());
    if (const std::string end = describe_end(process); !end.empty()) ends[end].push_back(&process);
    if (process.graph_launches > 0 && process.info.level == "full" &&
        !process.info.fact("late-cupti").empty()) {
      coverage.unavailable["whole-graph-times"] =
          "after attaching, graphs can only be timed node by node, which adds about 1.5 µs a node to each "
          "launch; to avoid that, start the program at level full";
    }
  }
  for (const auto& [end, processes] : ends) {
    constexpr size_t kMaxNamed = 3;
    if (processes.size() > kMaxNamed) {
      std::vector<Peer> peers(processes.size());
      std::ranges::transform(processes, peers.begin(), &ProcessSummary::as_peer);
      coverage.gaps.push_back(fmt::format("each of {} {}", name_peers(peers), end));
      continue;
    }
    for (const ProcessSummary* process : processes)
      coverage.gaps.push_back(process_label(*process) + " " + end);
  }
  if (coverage.late > 0) {
    coverage.unavailable["late-records"] =
        fmt::format("{} came too late, so the waits for them were not judged",
                    counted(coverage.late, "device record", "device records"));
  }
  if (spikes_left_out > 0) {
    coverage.unavailable["small-spikes"] = fmt::format(
        "the {} smallest are left out of the findings; record a shorter run", format_count(spikes_left_out));
  }
  if (launches_left_out > 0) {
    coverage.unavailable["alignment"] = fmt::format(
        "there were too many shapes to keep, so {} with odd pointers went unjudged; record a shorter run",
        counted(launches_left_out, "launch", "launches"));
  }
  for (auto& [source, stored] : coverage.unavailable) {
    if (const std::optional<Reason> why = decode_reason(stored))
      coverage.reason_codes[source] = why->wording->code;
    stored = explain_unavailable(stored);
  }
  return coverage;
}

Nanos since_start(const Report& report, const ProcessSummary& process, Nanos time) {
  const Nanos start = report.started_at != 0 ? report.started_at : process.job_time(process.first_at);
  return process.job_time(time) - start;
}

bool saw_no_call(const Report& report) {
  return std::ranges::all_of(report.processes,
                             [](const ProcessSummary& process) { return process.calls == 0; });
}

const char* advice_for_no_call(const Report& report) {
  if (!report.processes.empty() && report.processes[0].info.is_imported())
    return "profile again with CUDA activity on: ProfilerActivity.CUDA, or nsys profile -t cuda";
  return !report.processes.empty() && report.processes[0].state == ProcessState::Detached
             ? "attach while the program is at work, and for longer than its slowest call"
             : "if the program uses CUDA or OpenCL, run coldtrace doctor";
}

bool is_never_warm(const Report& report) {
  return std::ranges::none_of(report.processes,
                              [](const ProcessSummary& process) { return process.warm_since.has_value(); });
}

std::string why_never_warm(const Report& report) {
  if (report.warmup.after) return "the run ended within its warm-up; run for longer, or lower --warmup-until";
  if (report.warmup.mark.empty())
    return "warm-up never ended, since no eight steps in a row were warm; run for longer, or give "
           "--warmup-until";
  return fmt::format(
      "warm-up never ended, since no GPU call follows an NVTX mark or range \"{}\"; give --warmup-until "
      "another, or a time such as 20s",
      report.warmup.mark);
}

std::string program_name(const ProcessInfo& info) {
  const std::string script = info.fact("script");
  return script.empty() ? info.fact("program") : script;
}

std::string process_label(const ProcessSummary& process) {
  std::string name = process.info.fact("program");
  if (name.empty()) name = "a process";
  if (const std::string script = process.info.fact("script"); !script.empty()) name += " " + script;
  const std::optional<uint32_t> rank = rank_of(process.info);
  return fmt::format("{} ({}pid {})", name, rank ? fmt::format("rank {}, ", *rank) : "", process.info.pid);
}

}  // namespace coldtrace
