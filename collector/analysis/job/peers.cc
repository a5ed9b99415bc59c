#include "collector/analysis/job/peers.h"

#include "collector/analysis/stats/intervals.h"
#include "collector/analysis/stats/quantiles.h"

namespace coldtrace {
namespace {

// On the job's clock.
std::vector<Interval> moments_of(const Finding& finding, const Report& report) {
  const auto* spike = std::get_if<Spike>(&finding.detail);
  std::vector<Interval> moments;
  if (spike != nullptr) moments = spike->moments;
  if (std::holds_alternative<FirstCall>(finding.detail))
    moments = {{finding.first_at, finding.first_at + finding.worst}};
  const ProcessSummary& process = report.processes[finding.process];
  for (Interval& moment : moments) moment = {process.job_time(moment.start), process.job_time(moment.end)};
  return moments;
}

// Without device times, a rank's long wait may not show the collective behind it.
bool may_wait_for_peer(const Finding& finding) {
  const auto* spike = std::get_if<Spike>(&finding.detail);
  return finding.leading_cause() == Cause::PeerWait ||
         (spike != nullptr && finding.leading_cause() == Cause::Unknown && spike->without_device_times &&
          !spike->between_calls && !spike->is_noise);
}

// The stalls of all ranks, by their start. Only so many are held against each wait, which keeps a large job's
// search linear.
class RankStalls {
 public:
  void add(Finding& finding, const Report& report) {
    for (const Interval moment : moments_of(finding, report))
      stalls_.emplace(moment.start, std::pair(moment, &finding));
  }

  // Null unless one finding of another process explains a good part of those waits.
  Finding* cause_of(const std::vector<Interval>& waits, size_t waiter, Nanos clock_error) const {
    constexpr int kMaxTried = 64;
    std::map<Finding*, Nanos> shared;
    Nanos waited = 0;
    for (const Interval wait : waits) {
      waited += wait.length();
      auto next = stalls_.lower_bound(wait.end);
      for (int tried = 0; next != stalls_.begin() && tried < kMaxTried; ++tried) {
        const auto& [moment, finding] = (--next)->second;
        // A rank that stalls early in its step is late for a collective up to one step after that.
        const Nanos step = std::holds_alternative<Spike>(finding->detail) ? finding->typical.value_or(0) : 0;
        const Nanos both = std::min(overlap({moment.start, moment.end + step}, wait), moment.length());
        if (finding->process != waiter && both > clock_error) shared[finding] += both;
      }
    }
    const auto most = std::ranges::max_element(shared, {}, [](const auto& one) { return one.second; });
    return most != shared.end() && ratio(most->second, waited) > policy::kMinCauseShare ? most->first
                                                                                        : nullptr;
  }

 private:
  std::multimap<Nanos, std::pair<Interval, Finding*>> stalls_;
};

// After a long wait, a rank's next steps are a little slow too, as its caches are cold and the ranks out of
// step.
void demote_after_effects(const Finding& waiter, const Spike& wait, const std::vector<Finding*>& own) {
  IntervalSet after;
  for (const Interval& moment : wait.moments)
    after.add({{moment.start, moment.end + 2 * waiter.typical.value_or(0)}});
  for (Finding* other : own) {
    const auto* spike = std::get_if<Spike>(&other->detail);
    if (spike == nullptr || ratio(other->lost, waiter.lost) >= policy::kAlike ||
        !traits_of(other->leading_cause()).has(CauseTraits::kVague))
      continue;
    if (policy::is_most(
            std::ranges::count_if(spike->moments, [&](Interval one) { return after.covered(one) > 0; }),
            spike->moments.size()))
      other->severity = Severity::Info;
  }
}

}  // namespace

void find_late_peers(const Job& job, Report& report) {
  std::map<size_t, std::vector<Finding*>> by_process;
  Nanos most_idle = 0;
  for (const size_t index : job.processes) {
    by_process[index];
    if (const auto& steps = report.processes[index].steps) most_idle = std::max(most_idle, steps->idle);
  }
  RankStalls stalls;
  std::vector<Finding*> waiters;
  for (Finding& finding : report.findings) {
    if (!by_process.contains(finding.process)) continue;
    by_process[finding.process].push_back(&finding);
    may_wait_for_peer(finding) ? waiters.push_back(&finding) : stalls.add(finding, report);
  }
  for (Finding* one : waiters) {
    Finding& waiter = *one;
    auto* wait = std::get_if<Spike>(&waiter.detail);
    if (wait == nullptr) continue;
    Finding* late = stalls.cause_of(moments_of(waiter, report), waiter.process, job.clock_error);
    // The ranks of a server wait for the one that waits for requests.
    if (late == nullptr && waiter.leading_cause() == Cause::PeerWait &&
        policy::is_nearly_all(most_idle, waiter.lost))
      waiter.severity = Severity::Info;
    if (late == nullptr) continue;
    const ProcessInfo& info = report.processes[late->process].info;
    if (waiter.leading_cause() != Cause::PeerWait && info.rank().empty()) continue;
    if (waiter.leading_cause() != Cause::PeerWait) waiter.causes = {{Cause::PeerWait, waiter.lost, false}};
    wait->late_peer = report.processes[late->process].as_peer();
    // There is one trouble, and one warning.
    late->severity = std::max(late->severity, std::exchange(waiter.severity, Severity::Info));
    if (auto* stall = std::get_if<Spike>(&late->detail)) ++stall->peers_held;
    demote_after_effects(waiter, *wait, by_process[waiter.process]);
  }
}

}  // namespace coldtrace
