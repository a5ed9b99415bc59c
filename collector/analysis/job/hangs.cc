#include "collector/analysis/job/hangs.h"

#include "collector/analysis/job/mismatch.h"
#include "collector/analysis/job/ranks.h"
#include "collector/analysis/job/wait_graph.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

using State = OpenUnit::State;

// The thread at the end of the chain may be a framework's, with no place of its own.
const ThreadWait* last_with_place(const OpenUnit& unit) {
  const auto found = std::find_if(unit.chain.rbegin(), unit.chain.rend(),
                                  [](const ThreadWait& one) { return has_place(&one.stack); });
  return found != unit.chain.rend() ? &*found : nullptr;
}

// Null if it could be any of several. One that is new is likely to be it, unless it is queued behind a
// collective.
const OpenUnit::Kernel* stuck_kernel(const OpenUnit& unit) {
  if (unit.unfinished.size() == 1) return &unit.unfinished.front();
  const auto found = std::ranges::find_if(
      unit.unfinished, [](const auto& kernel) { return kernel.is_new || kernel.is_collective; });
  return found != unit.unfinished.end() ? &*found : nullptr;
}

class HangSearch {
 public:
  HangSearch(Report& report, bool is_live) : report_(report), is_live_(is_live) {}

  void search(const Job& job) {
    const WaitGraph graph = wait_graph_of(job, report_, is_live_);
    const auto overdue = [this](const WaitGraph::Waiter& waiter) { return is_overdue(waiter.process); };
    const bool is_held_up = std::ranges::any_of(graph.waiters, overdue);
    if (const std::optional<Mismatch> mismatch = find_mismatch(job, report_)) {
      // While it runs, a job that has not stopped yet is about to.
      if (is_held_up || !is_live_) add_mismatch(*mismatch, graph, !is_held_up);
    } else if (!graph.waiters.empty()) {
      graph.awaited.empty() ? explain_circular_wait(graph) : attribute_to_awaited(graph, is_held_up);
    }
    for (const WaitGraph::Waiter& waiter : graph.waiters) judged_.insert(waiter.process);
    std::vector<size_t> rest;
    std::ranges::copy_if(job.processes, std::back_inserter(rest),
                         [this](size_t index) { return hangs_alone(index); });
    // Ranks that hang in the same way are one finding.
    while (!rest.empty()) {
      add_own(rest.front(), rest);
      std::erase_if(rest, [this](size_t index) { return judged_.contains(index); });
    }
  }

  void search_rest() {
    const std::set<size_t> superseded = superseded_windows(report_);
    for (size_t index = 0; index < report_.processes.size(); ++index) {
      if (hangs_alone(index) && !superseded.contains(index)) add_own(index, {});
    }
  }

 private:
  const OpenUnit& unit_of(size_t process) const { return report_.processes[process].open_unit; }
  bool is_overdue(size_t process) const {
    return unit_of(process).interval.length() >= report_.hang_after.value_or(unit_of(process).threshold);
  }
  bool hangs_alone(size_t process) const {
    const OpenUnit& unit = unit_of(process);
    // Ranks of which nothing is known may be at work.
    const bool may_await_unseen =
        unit.state == State::Peers || std::ranges::any_of(unit.unfinished, &OpenUnit::Kernel::is_collective);
    return !judged_.contains(process) && unit.is_stuck() && is_overdue(process) &&
           (unit.is_warm || unit.state == State::Deadlock) &&
           (!may_await_unseen || has_waited_for_unseen(process) ||
            (stuck_kernel(unit) != nullptr && !stuck_kernel(unit)->is_collective));
  }
  bool has_waited_for_unseen(size_t process) const {
    return !is_live_ || report_.hang_after || unit_of(process).interval.length() >= policy::kUnseenPeerWait;
  }

  void count_as_hung(size_t index) {
    ProcessSummary& process = report_.processes[index];
    if (!judged_.insert(index).second || process.open_unit.chain.empty()) return;
    const Nanos left = process.open_unit.interval.length();
    WallTime& time = process.time;
    // The account has put that time where it would belong if it were no hang.
    for (Nanos* part :
         {&time.shutdown,
          process.open_unit.is_stuck() && process.state == ProcessState::Vanished ? &time.steps : &time.idle,
          &time.steps}) {
      if (*part < left / 2) continue;
      const Nanos moved = std::min(left, *part);
      *part -= moved;
      time.hung += moved;
      return;
    }
  }

  Finding& add(size_t process, Cause cause, Interval interval, bool is_measured) {
    const OpenUnit& unit = unit_of(process);
    Finding finding{
        .detail = Hang{unit},
        .severity = Severity::Error,
        .process = process,
        .count = 1,
        .lost = interval.length(),
        .worst = interval.length(),
        .first_at = interval.start,
        .after_warmup = unit.is_warm || report_.processes[process].warm_since,
        .causes = {{cause, interval.length(), is_measured}},
        .worst_moment =
            Interval{interval.start, interval.start + std::min(interval.length(), policy::kMinCountedWait)}};
    if (const ThreadWait* thread = last_with_place(unit)) finding.site = thread->stack;
    if (!unit.chain.empty()) finding.api = unit.chain.back().api;
    finding.phase = unit.request;
    // A last step on the way out makes the same time look like a stall.
    std::erase_if(report_.findings, [&](const Finding& other) {
      return other.process == process && other.count == 1 && std::holds_alternative<Spike>(other.detail) &&
             policy::is_most(other.time_in(interval), other.lost);
    });
    return report_.findings.emplace_back(std::move(finding));
  }

  Finding& add_own(size_t process, const std::vector<size_t>& others) {
    const OpenUnit& unit = unit_of(process);
    const OpenUnit::Kernel* kernel = unit.state == State::Device ? stuck_kernel(unit) : nullptr;
    const bool is_collective = unit.state == State::Peers || (kernel != nullptr && kernel->is_collective);
    const Cause cause = is_collective                          ? Cause::PeerWait
                        : unit.state == State::Device          ? Cause::DeviceStuck
                        : unit.chain.back().wait == Wait::None ? Cause::HostBusy
                                                               : Cause::HostBlocked;
    Finding& finding =
        add(process, cause, unit.interval, std::ranges::none_of(unit.chain, &ThreadWait::is_inferred));
    if (kernel != nullptr) finding.kernel = kernel->name;
    if (kernel != nullptr && kernel->site) finding.site = kernel->site;
    Hang& hang = std::get<Hang>(finding.detail);
    if (is_collective) hang.absence = Hang::Absence::Unseen;
    // The threads on the way to the culprit wait for it too.
    for (const ThreadWait& thread :
         std::span(unit.chain).first(unit.chain.size() - (unit.state == State::Device ? 0 : 1)))
      hang.victims.push_back(
          {report_.processes[process].as_peer(), thread, std::nullopt, 0, unit.interval.length()});
    hang.own_victims = hang.victims.size();
    count_as_hung(process);
    for (const size_t other : others) {
      const ThreadWait* thread = last_with_place(unit_of(other));
      const ThreadWait* own = last_with_place(unit);
      if (other == process || unit_of(other).state != unit.state ||
          !may_be_same_statement(thread != nullptr ? &thread->stack : nullptr,
                                 own != nullptr ? &own->stack : nullptr))
        continue;
      hang.alike.push_back(report_.processes[other].as_peer());
      count_as_hung(other);
    }
    return finding;
  }

  void add_victims(Finding& finding, const WaitGraph& graph, bool is_culprit_waiting = false) {
    Hang& hang = std::get<Hang>(finding.detail);
    hang.unseen_ranks = graph.unseen;
    for (const WaitGraph::Waiter& waiter : graph.waiters) {
      const OpenUnit& unit = unit_of(waiter.process);
      count_as_hung(waiter.process);
      if (waiter.process != finding.process || is_culprit_waiting)
        hang.victims.push_back({report_.processes[waiter.process].as_peer(), unit.chain.front(),
                                waiter.collective, waiter.sequence, unit.interval.length()});
    }
  }

  const WaitGraph::Waiter& longest_waiter(const WaitGraph& graph) const {
    return *std::ranges::max_element(graph.waiters, {}, [this](const WaitGraph::Waiter& one) {
      return std::pair(is_overdue(one.process), unit_of(one.process).interval.length());
    });
  }

  // With the culprit's clock, which may lack the time that the others waited.
  Interval wait_of(const WaitGraph& graph, size_t culprit, Nanos from) const {
    return {from, from + (graph.waiters.empty() ? unit_of(culprit) : unit_of(longest_waiter(graph).process))
                             .interval.length()};
  }

  void add_mismatch(const Mismatch& mismatch, const WaitGraph& graph, bool went_on) {
    const Nanos from = mismatch.at != 0 ? mismatch.at : unit_of(mismatch.culprit).interval.start;
    Finding& finding = add(mismatch.culprit, Cause::CollectiveMismatch,
                           went_on ? Interval{from, from} : wait_of(graph, mismatch.culprit, from),
                           mismatch.sides.front().has_size);
    const CollectiveCall& call = mismatch.sides[mismatch.kind == Hang::Mismatch::Skipped ? 1 : 0].call;
    finding.api = call.name;
    finding.site = call.site;
    Hang& hang = std::get<Hang>(finding.detail);
    hang.mismatch = mismatch.kind;
    hang.sides = mismatch.sides;
    hang.is_culprit_sure = mismatch.is_culprit_sure;
    hang.went_on = went_on;
    if (went_on) return;
    add_victims(finding, graph);
    count_as_hung(mismatch.culprit);
  }

  void add_peer_wait(const WaitGraph& graph, size_t process, Interval interval, Hang::Absence absence) {
    Finding& finding = add(process, Cause::PeerWait, interval, true);
    std::get<Hang>(finding.detail).absence = absence;
    const auto own = std::ranges::find(graph.waiters, process, &WaitGraph::Waiter::process);
    if (own != graph.waiters.end() && own->collective) {
      finding.api = own->collective->name;
      if (own->collective->site) finding.site = own->collective->site;
    }
    add_victims(finding, graph, true);
  }

  void attribute_to_awaited(const WaitGraph& graph, bool is_held_up) {
    const WaitGraph::Waiter& waiter = longest_waiter(graph);
    std::vector<size_t> stuck;
    std::ranges::copy_if(graph.awaited, std::back_inserter(stuck), [&](size_t index) {
      const OpenUnit& unit = unit_of(index);
      return (unit.is_stuck() || (unit.state == State::Undecided && is_held_up)) && is_overdue(index) &&
             (unit.is_warm || unit.state == State::Deadlock);
    });
    if (!stuck.empty()) {
      const size_t first = std::ranges::min(stuck, {}, [this](size_t index) {
        return std::pair(!unit_of(index).is_stuck(),
                         report_.processes[index].job_time(unit_of(index).interval.start));
      });
      return add_victims(add_own(first, stuck), graph);
    }
    if (!is_held_up) return;
    for (const size_t index : graph.awaited) {
      const ProcessSummary& process = report_.processes[index];
      const ProcessSummary& victim = report_.processes[waiter.process];
      const Nanos ended_at = std::max(process.last_at, process.info.ended_at);
      const Nanos threshold = report_.hang_after.value_or(victim.open_unit.threshold);
      const bool has_ended =
          (process.state == ProcessState::Exited || process.state == ProcessState::Vanished) &&
          process.job_time(ended_at) + threshold < victim.job_time(victim.open_unit.interval.end);
      if (has_ended && process.state == ProcessState::Exited && process.info.fact("exit").empty() &&
          waiter.collective) {
        const Hang::Side side{{victim.as_peer()}, *waiter.collective, waiter.sequence, waiter.is_ahead};
        return add_mismatch({index, ended_at, Hang::Mismatch::Exited, {side}, true}, graph, false);
      }
      if (!victim.open_unit.is_warm) continue;
      if (has_ended)
        return add_peer_wait(graph, index, wait_of(graph, index, ended_at), Hang::Absence::Ended);
      if (process.open_unit.state == State::Stopped && is_overdue(index))
        return add_peer_wait(graph, index, process.open_unit.interval, Hang::Absence::Stopped);
    }
  }

  // Every rank that is seen waits for other ranks.
  void explain_circular_wait(const WaitGraph& graph) {
    if (!std::ranges::all_of(graph.waiters,
                             [this](const WaitGraph::Waiter& one) { return is_overdue(one.process); }))
      return;
    const size_t longest = longest_waiter(graph).process;
    if (graph.unseen.empty() && graph.waiters.size() > 1) {
      for (const WaitGraph::Waiter& waiter : graph.waiters) {
        const OpenUnit& unit = unit_of(waiter.process);
        const OpenUnit::Kernel* kernel = stuck_kernel(unit);
        if (kernel != nullptr && !kernel->is_collective && unit.is_warm && !waiter.is_ahead)
          return add_victims(add_own(waiter.process, {}), graph);
      }
      const bool is_cycle = std::ranges::any_of(graph.waiters, &WaitGraph::Waiter::is_ahead);
      std::vector<WaitingRank> ranks;
      for (const WaitGraph::Waiter& waiter : graph.waiters) {
        const bool is_on_host = waiter.sequence == 0 && unit_of(waiter.process).state == State::Peers;
        if (waiter.collective && (is_cycle || (is_on_host && !sets_up_peers(waiter.collective->name))))
          ranks.push_back(
              {waiter.process,
               {{}, *waiter.collective, waiter.sequence, waiter.sequence != 0},
               is_cycle ? waiter.is_behind && (waiter.is_unusual || !waiter.is_ahead) : waiter.is_unusual});
      }
      if (const auto mismatch = find_mismatch(ranks, Hang::Mismatch::Cycle, report_);
          mismatch && ranks.size() == graph.waiters.size())
        return add_mismatch(*mismatch, graph, false);
    }
    const bool sees_all = graph.unseen.empty() && graph.waiters.size() > 1;
    if (unit_of(longest).is_warm && (sees_all || has_waited_for_unseen(longest)))
      add_peer_wait(graph, longest, unit_of(longest).interval,
                    sees_all ? Hang::Absence::Unexplained : Hang::Absence::Unseen);
  }

  Report& report_;
  bool is_live_;
  std::set<size_t> judged_;
};

}  // namespace

void find_hangs(Report& report, bool is_live) {
  HangSearch search(report, is_live);
  for (const Job& job : report.jobs) search.search(job);
  search.search_rest();
}

}  // namespace coldtrace
