#include "collector/analysis/progress/open_unit_search.h"

#include "collector/analysis/progress/wait_chain.h"
#include "collector/analysis/stats/quantiles.h"
#include "collector/frameworks/collectives.h"
#include "collector/frameworks/stack_role.h"

namespace coldtrace {
namespace {

using State = OpenUnit::State;

constexpr size_t kMaxOthersShown = 16;
constexpr size_t kMaxUnfinished = 64;

// The threads that work on one step or request.
struct Subject {
  std::set<ThreadId> threads;
  const ProgressRecord::OpenRange* range = nullptr;
  bool only_cycles = false;
};

class Search {
 public:
  Search(const OpenUnitQuery& query, Subject subject)
      : query_(query), record_(query.record), subject_(std::move(subject)), worked_at_(query.since) {
    for (const ThreadId id : subject_.threads) {
      const ProgressRecord::Thread& thread = record_.thread(id);
      worked_at_ = std::max(worked_at_, thread.worked_at);
      waited_at_ = std::max(waited_at_, thread.waited_at);
      usually_waits_ = usually_waits_ || thread.waits >= policy::kSteadySteps;
    }
    if (subject_.range != nullptr) worked_at_ = std::max(worked_at_, subject_.range->begin.start);
    for (const ThreadId id : subject_.threads) {
      for (const ProgressRecord::Launch& launch : record_.thread(id).launches) {
        if (launch.at > waited_at_) outstanding_.push_back(launch);
      }
    }
    std::ranges::sort(outstanding_, {}, &ProgressRecord::Launch::at);
  }

  // As of `end`, by the dumps before that.
  OpenUnit until(Nanos end) const {
    const std::deque<ProgressRecord::Dump>& dumps = record_.dumps();
    auto dump = std::find_if(dumps.rbegin(), dumps.rend(),
                             [end](const auto& one) { return one.interval.end <= end; });
    const auto is_in_pause = [&] { return dump != dumps.rend() && dump->interval.start >= worked_at_; };
    const bool is_quiet = end > record_.worked_at() + policy::kFirstDumpBy;
    if (!is_in_pause() || end > dump->interval.end + dump->content.valid_for) {
      if (query_.has_dumps && is_quiet) return {.state = State::Stopped, .interval = {worked_at_, end}};
      return describe(ThreadStates::from_samples(end, record_, query_.definitions), 0, end);
    }
    const auto states_of = [&] { return ThreadStates::of(*dump, record_, query_.definitions); };
    const ThreadStates latest = states_of();
    Nanos progress_at = record_.forgotten_activity_at();
    for (Nanos still_since = end;; ++dump) {
      if (!is_in_pause()) {
        // Dumps that begin late show that the process was stopped before, or that other threads were at work.
        const bool is_forgotten = dump == dumps.rend() && record_.has_forgotten_dumps();
        if (!is_forgotten && still_since > worked_at_ + policy::kFirstDumpBy) progress_at = still_since;
        break;
      }
      const State state = best_chain(states_of()).state;
      if (state == State::Progress || state == State::Idle ||
          (dump->content.flags & dump::kWasStopped) != 0) {
        progress_at = still_since;
        break;
      }
      still_since = dump->interval.start;
    }
    return describe(latest, progress_at, end);
  }

 private:
  bool is_inside_unit(const ThreadState& thread) const {
    if (subject_.range != nullptr) return true;
    // A loop may leave its last kernels running while it waits for the next request.
    return !outstanding_.empty() && usually_waits_ &&
           !record_.longest_pause_at(&thread.stack, query_.definitions);
  }

  WaitChain best_chain(const ThreadStates& states) const {
    WaitChain best{State::Idle, worked_at_};
    const auto merit = [](const WaitChain& chain) {
      return std::tuple(chain.state, !chain.threads.empty() && has_place(&chain.threads.front().stack),
                        chain.threads.size());
    };
    for (const ThreadState& thread : states.threads) {
      // A framework's thread that has nothing to do says nothing.
      const bool is_parked = states.is_whole && is_library_thread(&thread.stack) && thread.api.empty() &&
                             (!thread.is_running() || !thread.stack.via.empty()) && thread.holder == 0 &&
                             !carries_out_collective(&thread.stack);
      if (!subject_.threads.contains(thread.thread) || is_parked) continue;
      WaitChain chain = follow_waits(thread, {states, record_, query_.definitions, is_inside_unit(thread),
                                              query_.loop.idle_share >= policy::kFrequentPauses,
                                              !outstanding_.empty() || record_.worked_at() == 0,
                                              subject_.range != nullptr && subject_.range->is_request &&
                                                  record_.finished_request_began_at() > worked_at_});
      if (subject_.only_cycles && chain.state != State::Deadlock) continue;
      if (merit(chain) > merit(best)) best = std::move(chain);
    }
    return best;
  }

  OpenUnit describe(const ThreadStates& states, Nanos progress_at, Nanos end) const {
    WaitChain chain = best_chain(states);
    const bool goes_on = chain.state == State::Progress;
    OpenUnit unit{
        .state = chain.state,
        .interval = {goes_on ? end : std::min(std::max({worked_at_, progress_at, chain.progress_at}), end),
                     end},
        .threshold = std::max(policy::kHangAfter, scaled(query_.loop.p99, policy::kHangFactor)),
        .waited_at = waited_at_,
        .is_warm = query_.loop.is_warm,
        .began_unseen = record_.worked_at() == 0,
        .chain = std::move(chain.threads),
        .children = states.children};
    if (unit.chain.empty()) return unit;
    if (subject_.range != nullptr && subject_.range->is_request)
      unit.request = label_of(subject_.range->begin, query_.definitions);
    for (const ThreadState& thread : states.threads) {
      if (unit.others.size() < kMaxOthersShown && has_place(&thread.stack) &&
          std::ranges::count(unit.chain, thread.thread, &ThreadWait::thread) == 0)
        unit.others.push_back(thread);
    }
    const std::optional<Nanos> usual =
        record_.longest_pause_at(&unit.chain.front().stack, query_.definitions);
    unit.has_paused_there = usual.has_value();
    if (unit.state == State::Device) {
      list_unfinished(unit);
      unit.threshold = std::max(unit.threshold, time_to_drain());
    } else if (unit.state != State::Deadlock && unit.state != State::Peers) {
      // A loop that is paced, or that evaluates now and then, has paused there before.
      unit.threshold = std::max(unit.threshold, scaled(usual.value_or(0), policy::kHangFactor));
    }
    return unit;
  }

  // A loop that seldom waits may have many steps queued, and nothing shows them finish one by one.
  Nanos time_to_drain() const {
    uint64_t queued = 0;
    double usual = std::max(query_.loop.launches, 1.0);
    for (const ThreadId id : subject_.threads) {
      const ProgressRecord::Thread& thread = record_.thread(id);
      if (thread.waited_at == waited_at_) queued = std::max(queued, thread.outstanding);
      usual = std::max(usual, static_cast<double>(thread.most_outstanding));
    }
    const double steps = static_cast<double>(outstanding_.size()) / usual;
    if (steps <= policy::kRanLong) return 0;
    // Once the queue has been full, the launches have kept pace with the GPU.
    const bool knows_step = query_.loop.has_device_times || queued > 2 * outstanding_.size();
    return scaled(knows_step ? policy::kRanLong * query_.loop.p99 : policy::kHangAfter, steps);
  }

  void list_unfinished(OpenUnit& unit) const {
    std::set<NameId> listed;
    for (const ProgressRecord::Launch& launch : outstanding_) {
      if (!record_.has_finished(launch) && listed.size() < kMaxUnfinished &&
          listed.insert(launch.kernel).second) {
        const std::string name = query_.definitions.name(launch.kernel);
        unit.unfinished.push_back({name, query_.definitions.site(record_.stack_of(launch.kernel)),
                                   is_collective(name), launch.is_first});
      }
    }
  }

  const OpenUnitQuery& query_;
  const ProgressRecord& record_;
  Subject subject_;
  Nanos worked_at_;
  Nanos waited_at_ = 0;
  bool usually_waits_ = false;
  std::vector<ProgressRecord::Launch> outstanding_;
};

std::vector<Subject> subjects_of(const OpenUnitQuery& query) {
  const ProgressRecord& record = query.record;
  std::set<ThreadId> gpu_threads;
  for (const auto& [id, thread] : record.threads()) {
    if (thread.worked_at != 0) gpu_threads.insert(id);
  }
  for (const CallInFlight& call : record.in_flight()) gpu_threads.insert(call.thread);
  std::vector<ThreadId> waiters;
  for (const HostSample& one :
       record.dumps().empty() ? std::vector<HostSample>() : record.dumps().back().threads) {
    const auto content = one.as<host_sample::DumpedThread>();
    if ((content.flags & dump::kUsesGpu) == 0) continue;
    if (record.worked_at() == 0) gpu_threads.insert(one.thread);
    if (content.holder != 0) waiters.push_back(one.thread);
  }
  std::vector<Subject> subjects = {{query.loop.threads.empty() ? gpu_threads : query.loop.threads}};
  for (const auto& [thread, range] : record.open_ranges()) {
    if (range.is_request) {
      subjects.push_back({{thread}, &range});
    } else if (subjects.front().threads.contains(thread)) {
      subjects.front().range = &range;
    }
  }
  for (const ThreadId thread : waiters) subjects.push_back({{thread}, nullptr, true});
  return subjects;
}

}  // namespace

OpenUnit find_open_unit(const OpenUnitQuery& query) {
  const auto merit = [](const OpenUnit& unit) {
    return std::tuple(unit.is_stuck() && unit.interval.length() >= unit.threshold, unit.is_stuck(),
                      unit.is_stuck() && !unit.request.empty(), unit.is_stuck() ? unit.interval.length() : 0);
  };
  std::optional<OpenUnit> best;
  const auto consider = [&](OpenUnit unit) {
    if (!best || merit(unit) > merit(*best)) best = std::move(unit);
  };
  for (Subject& subject : subjects_of(query)) {
    const Search search(query, std::move(subject));
    OpenUnit unit = search.until(query.now);
    const bool is_over = query.has_ended && !std::get<0>(merit(unit));
    consider(std::move(unit));
    // A process that is told to end stirs again while it does, and one may be stopped before it is killed.
    for (auto dump = query.record.dumps().rbegin(); is_over && dump != query.record.dumps().rend(); ++dump) {
      if (dump != query.record.dumps().rbegin() &&
          std::prev(dump)->interval.start + policy::kTimeToDie < query.now)
        break;
      const Nanos until = dump == query.record.dumps().rbegin()
                              ? dump->interval.end
                              : std::max(dump->interval.end, std::prev(dump)->interval.start);
      if (OpenUnit earlier = search.until(until); std::get<0>(merit(earlier))) consider(std::move(earlier));
    }
  }
  return std::move(*best);
}

}  // namespace coldtrace
