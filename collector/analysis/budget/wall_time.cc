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

  Nanos open_until = end;
  if (process.state == ProcessState::Exited) open_until = work_end;
  if (process.state != ProcessState::Exited && info.exit_began_at != 0) open_until = work_end;
  time.shutdown = end - open_until;
  // Only the job can tell whether any of this was a hang.
  const bool was_at_work = process.state == ProcessState::Vanished &&
                           process.open_unit.state > OpenUnit::State::Undecided &&
                           process.open_unit.state != OpenUnit::State::Stopped;
  (was_at_work ? time.shutdown : time.idle) += open_until - work_end;
  return time;
}

}  // namespace coldtrace
