#include "collector/cli/hung_processes.h"

#include <list>
#include <thread>

#include "collector/analysis/analysis.h"
#include "collector/analysis/job/judge_jobs.h"
#include "collector/attach/outside_dumps.h"
#include "collector/cli/terminal.h"
#include "collector/host/system.h"
#include "collector/report/coverage.h"
#include "collector/report/hang_wording.h"
#include "collector/report/text_report.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr Nanos kBetweenLooks = 200 * kMillisecond;
constexpr Nanos kMaxExtraWatch = 2 * kSecond;
constexpr size_t kMaxChildrenShown = 16;

// Null unless its agent records.
const ring::Region* region_of(const Attachee& attachee) {
  const ring::Region* region = attachee.agent ? &*attachee.agent->link().region : nullptr;
  return region != nullptr && region->header.level != ring::Level::Off ? region : nullptr;
}

// 0 if there is no agent to tell.
uint64_t last_work_of(const Attachee& attachee) {
  uint64_t last = 0;
  if (const ring::Region* region = region_of(attachee)) {
    for (const ring::Writer& writer : region->writers) last = std::max<uint64_t>(last, writer.worked_at);
  }
  return last;
}

// Then no thread of it needs to be looked at.
bool shows_work(const Attachee& attachee) {
  constexpr int kMaxTries = 40;
  const uint64_t before = last_work_of(attachee);
  for (int tries = 0; before != 0 && tries < kMaxTries && last_work_of(attachee) == before; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  return last_work_of(attachee) != before;
}

std::string line_for(const ThreadWait& thread) {
  return describe_wait(thread) + (thread.place() ? ", at " + place_of(thread.stack) : "");
}

// A loader's workers have no agent of their own, so only this look shows where they are.
void write_children(int pid, Page& page) {
  size_t shown = 0;
  for (const int child : with_descendants({pid})) {
    if (child == pid || shown == kMaxChildrenShown) continue;
    try {
      RemoteThreads reader((LiveProcess(child)));
      for (const RemoteThread& thread : reader ? reader.read() : std::vector<RemoteThread>()) {
        if (thread.task != child) continue;
        page.line("  child " + std::to_string(child) + " " +
                  line_for({.wait = static_cast<Wait>(thread.kind.wait),
                            .target = static_cast<WaitTarget>(thread.kind.target),
                            .stack = SiteFinder().find(thread.stack)}));
        ++shown;
      }
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it has just ended.
    }
  }
}

std::string state_text(OpenUnit::State state) {
  if (state == OpenUnit::State::Stopped) return " is stopped";
  if (state == OpenUnit::State::Progress) return " is at work, on the GPU or with I/O, a compiler or a child";
  return state <= OpenUnit::State::Undecided ? " seems to be idle" : "";
}

std::string hang_text(const Report& report) {
  Page page(wants_colour(STDERR_FILENO));
  for (size_t index = 0; index < report.processes.size(); ++index) {
    const ProcessSummary& process = report.processes[index];
    const OpenUnit& unit = process.open_unit;
    page.line(process_label(process) + state_text(unit.state));
    for (const std::vector<ThreadWait>* threads : {&unit.chain, &unit.others}) {
      for (const ThreadWait& thread : *threads)
        page.line("  thread " + std::to_string(thread.thread) + " " + line_for(thread));
    }
    if (unit.state == OpenUnit::State::Blocked) write_children(static_cast<int>(process.info.pid), page);
  }
  for (size_t index = 0; index < report.findings.size(); ++index)
    write_finding(std::to_string(index + 1) + ". ", report.findings[index], report, page);
  page.end_line();
  return page.text();
}

// One sign of work proves little, since the driver's wait can give one. So the watch goes on after it.
Report watch(std::list<OutsideDumps>& sources, Nanos hang_after, const Signals& signals) {
  Analysis analysis;
  for (OutsideDumps& source : sources) analysis.consume(source.look());
  const Nanos end = monotonic_now() + hang_after + kMaxExtraWatch;
  for (int looks_with_work = 0;;) {
    if (signals.wait(kBetweenLooks)) throw std::runtime_error("interrupted before anything was recorded");
    for (OutsideDumps& source : sources) analysis.consume(source.look());
    const Nanos now = monotonic_now();
    Report report{.processes = analysis.standings(now), .hang_after = hang_after};
    const auto is_stuck = [](const ProcessSummary& one) { return one.open_unit.is_stuck(); };
    looks_with_work += std::ranges::none_of(report.processes, is_stuck) ? 1 : 0;
    judge_live_hangs(report);
    if (!report.findings.empty() || looks_with_work > 1 || now > end) return report;
  }
}

}  // namespace

bool report_if_hung(const std::vector<Attachee>& attachees, std::optional<Nanos> hang_after, bool will_inject,
                    const Signals& signals) {
  if (std::ranges::all_of(attachees, shows_work)) return false;
  std::list<OutsideDumps> sources;
  for (const Attachee& attachee : attachees) {
    const LiveProcess& process = attachee.process;
    if (!sources.emplace_back(process, region_of(attachee))) {
      say("cannot read " + process.label() + " to see whether it hangs: " + explain_ptrace_refusal(process));
      sources.pop_back();
    } else if (!process.has_library("libcuda.so")) {
      sources.pop_back();
    }
  }
  if (sources.empty()) return false;
  const Report report = watch(sources, hang_after.value_or(policy::kHangAfter), signals);
  if (report.findings.empty() && std::ranges::any_of(sources, &OutsideDumps::missed_spinning_thread)) {
    say("cannot see where a running thread is, so a hang in it would pass for work; detach any debugger, and "
        "on aarch64 allow perf events");
  }
  // Without an agent, this look is all that the user gets.
  const bool is_only_look =
      std::ranges::any_of(attachees, [](const Attachee& one) { return !one.agent; }) && !will_inject;
  if (!report.findings.empty() || (is_only_look && !report.processes.empty()))
    write_all(STDERR_FILENO, hang_text(report));
  return !report.findings.empty();
}

}  // namespace coldtrace
