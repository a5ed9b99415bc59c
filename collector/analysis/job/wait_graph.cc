#include "collector/analysis/job/wait_graph.h"

#include "collector/analysis/job/jobs.h"
#include "collector/frameworks/collectives.h"

namespace coldtrace {
namespace {

using State = OpenUnit::State;

bool is_in_wait(const OpenUnit& unit) { return unit.state == State::Device || unit.state == State::Peers; }

// With no sign of it in the numbers of its collectives.
bool may_wait_for_peers(const ProcessSummary& process) {
  const OpenUnit& unit = process.open_unit;
  if (unit.state != State::Device) return unit.state == State::Peers;
  if (!process.info.fact("seen-from-outside").empty()) return !process.info.fact("collectives").empty();
  // A graph's collectives are not seen when it is replayed.
  const auto may_be_collective = [&](const OpenUnit::Kernel& kernel) {
    return kernel.is_collective || (kernel.name.empty() && !process.communicators->empty());
  };
  const auto has_open_call = [&](const auto& entry) {
    return !entry.second.collectives.empty() && entry.second.collectives.back().called_at > unit.waited_at;
  };
  return std::ranges::any_of(unit.unfinished, may_be_collective) ||
         std::ranges::any_of(*process.communicators, has_open_call);
}

// The traces that end while their processes go on, and before the others had waited for long.
std::set<size_t> cut_traces(const Job& job, const Report& report) {
  Nanos needed_until = 0;
  for (const size_t index : job.processes) {
    const ProcessSummary& process = report.processes[index];
    const Interval wait = process.open_unit.interval;
    if (is_in_wait(process.open_unit))
      needed_until = std::max(
          needed_until, process.job_time(std::min(wait.start + policy::kHangAfter, wait.end - kSecond)));
  }
  std::set<size_t> cut;
  for (const size_t index : job.processes) {
    const ProcessSummary& process = report.processes[index];
    const bool has_ended = process.state == ProcessState::Exited || process.state == ProcessState::Vanished;
    // A clock that nothing could correct tells little, but such a trace has also had too few collectives for
    // that.
    const bool ends_early =
        job.has_unrelated_clocks
            ? process.last_at < process.worked_at + kSecond
            : process.job_time(std::max(process.last_at, process.open_unit.interval.end)) < needed_until;
    if (!has_ended && needed_until != 0 && ends_early) cut.insert(index);
  }
  return cut;
}

// The first since its last wait for the GPU, unless the numbers have told which.
void describe_open_call(WaitGraph::Waiter& waiter, const ProcessSummary& process) {
  const OpenUnit& unit = process.open_unit;
  const Collective* first = nullptr;
  for (const auto& [hash, log] : *process.communicators) {
    for (const Collective& one : log.collectives) {
      if (one.called_at < unit.waited_at) continue;
      waiter.is_unusual = waiter.is_unusual || one.is_new;
      if (waiter.is_ahead || (first != nullptr && first->called_at < one.called_at)) continue;
      first = &one;
      waiter.collective = log.calls[one.call];
      waiter.sequence = log.is_numbered ? one.sequence : 0;
    }
  }
  if (waiter.collective || unit.state != State::Peers) return;
  const ThreadWait& own = unit.chain.front();
  waiter.collective = {host_collective_in(own.stack), 0, own.place()};
  waiter.is_unusual = !unit.has_paused_there;
}

}  // namespace

WaitGraph wait_graph_of(const Job& job, const Report& report, bool is_live) {
  WaitGraph graph{.unseen = job.missing};
  const std::set<size_t> cut = is_live ? std::set<size_t>() : cut_traces(job, report);
  std::map<size_t, WaitGraph::Waiter> waiters;
  std::map<size_t, Nanos> waiting_since;
  std::set<size_t> behind;
  for (auto& [hash, members] : members_of(job, report)) {
    std::erase_if(members, [&](const Member& one) {
      const ProcessSummary& process = report.processes[one.process];
      const bool is_counted_whole = process.dropped == 0 && process.info.fact("missed-start").empty() &&
                                    process.info.fact("saved-for").empty();
      return cut.contains(one.process) ||
             (one.log->is_numbered ? one.log->collectives.empty() : !is_counted_whole);
    });
    if (members.empty()) continue;
    const uint64_t reached = std::ranges::min(members, {}, [](const Member& one) {
                               return one.log->last_sequence();
                             }).log->last_sequence();
    bool is_awaited = false;
    for (const auto& [process, log] : members) {
      if (log->last_sequence() == reached || !is_in_wait(report.processes[process].open_unit)) continue;
      is_awaited = true;
      const Collective* open = log->find(reached + 1);
      const Nanos since = open != nullptr ? open->called_at : kLatestTime;
      if (waiters.contains(process) && waiting_since[process] <= since) continue;
      waiting_since[process] = since;
      waiters[process] = {process, open != nullptr ? std::optional(log->calls[open->call]) : std::nullopt,
                          reached + 1, true};
    }
    for (const auto& [process, log] : members) {
      if (is_awaited && log->last_sequence() == reached) behind.insert(process);
    }
  }
  for (const size_t index : job.processes) {
    const ProcessSummary& process = report.processes[index];
    if (cut.contains(index)) {
      if (const std::optional<uint32_t> rank = rank_of(process.info)) graph.unseen.insert(*rank);
    } else if (waiters.contains(index) || may_wait_for_peers(process)) {
      graph.waiters.push_back(waiters.try_emplace(index, WaitGraph::Waiter{index}).first->second);
      graph.waiters.back().is_behind = behind.contains(index);
      describe_open_call(graph.waiters.back(), process);
    } else {
      graph.awaited.push_back(index);
    }
  }
  // Where the numbers say who is behind, the other ranks are not the ones.
  if (std::ranges::any_of(graph.awaited, [&](size_t index) { return behind.contains(index); }))
    std::erase_if(graph.awaited, [&](size_t index) { return !behind.contains(index); });
  return graph;
}

}  // namespace coldtrace
