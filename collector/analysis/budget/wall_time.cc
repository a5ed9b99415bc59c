#include "collector/analysis/budget/wall_time.h"

namespace coldtrace {

Nanos start_of(const ProcessSummary& process) {
  const ProcessInfo& info = process.info;
  // What a process did before it was attached to is not in the trace.
  const bool has_start =
      info.exec_at != 0 && info.fact("missed-start").empty() && info.fact("saved-for").empty();
  return has_start ? std::min(info.exec_at, process.first_at) : process.first_at;
}

WallTime wall_time_of(const ProcessSummary& process, const RunMilestones& run) {
  const ProcessInfo& info = process.info;
  const Nanos start = start_of(process);
  const Nanos end = std::max(info.ended_at, process.last_at);
  const Nanos work_end = std::clamp(run.last_work_at != 0 ? run.last_work_at : process.last_at, start, end);
  const Nanos warm = std::clamp(run.warm_since, start, work_end);
  WallTime time{.startup = warm - start, .idle = std::clamp<Nanos>(run.idle, 0, work_end - warm)};
  time.steps = work_end - warm - time.idle;

  // What follows the last work. Only the job can tell whether any of it was a hang.
  const OpenUnit& open = process.open_unit;
  const bool has_exited = process.state == ProcessState::Exited || info.exit_began_at != 0;
  const bool was_idle = open.state <= OpenUnit::State::Undecided || open.state == OpenUnit::State::Stopped;
  const Nanos rest = end - work_end;
  if (has_exited) {
    const bool was_waiting = was_idle && !open.chain.empty() && open.interval.length() >= policy::kHangAfter;
    time.shutdown = rest - (was_waiting ? std::min(open.interval.length(), rest) : 0);
    time.idle += rest - time.shutdown;
  } else if (was_idle || process.state != ProcessState::Vanished) {
    time.idle += rest;
  } else {
    (rest >= policy::kHangAfter ? time.steps : time.shutdown) += rest;
  }
  return time;
}

}  // namespace coldtrace
