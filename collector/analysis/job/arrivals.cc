#include "collector/analysis/job/arrivals.h"

#include "collector/analysis/job/jobs.h"

namespace coldtrace {
namespace {

// Those of one call, such as the all-reduce of one bucket.
struct CallTotals {
  uint64_t matched = 0;
  uint64_t with_device_times = 0;
  Nanos waiting = 0;
  Nanos transfer = 0;
  std::vector<std::vector<Nanos>> lateness;  // by member
};

// On the job's clock. Empty unless every member has that collective, after its warm-up.
std::vector<Interval> times_of(uint64_t sequence, std::span<const Member> members, const Report& report,
                               bool& on_device) {
  std::vector<const Collective*> found;
  for (const auto& [process, log] : members) {
    const Collective* own = log->find(sequence);
    if (own == nullptr || own->called_at < report.processes[process].warm_since.value_or(0)) return {};
    found.push_back(own);
  }
  const auto has_times = [](const Collective* one) { return one->on_device.start != 0; };
  on_device = std::ranges::all_of(found, has_times);
  std::vector<Interval> times;
  for (size_t index = 0; index < found.size(); ++index) {
    const ProcessSummary& process = report.processes[members[index].process];
    const Interval own =
        on_device ? found[index]->on_device : Interval{found[index]->called_at, found[index]->called_at};
    times.push_back({process.job_time(own.start), process.job_time(own.end)});
  }
  return times;
}

void add_match(std::span<const Interval> times, bool on_device, CallTotals& totals) {
  std::vector<Nanos> starts(times.size());
  std::ranges::transform(times, starts.begin(), &Interval::start);
  const Nanos last = std::ranges::max(starts);
  const Nanos usual = lower_median(std::move(starts));
  const auto ranks = static_cast<Nanos>(times.size());
  totals.lateness.resize(times.size());
  for (size_t index = 0; index < times.size(); ++index) {
    const Interval own = times[index];
    const Nanos waiting = on_device ? std::min(last - own.start, own.length()) : last - own.start;
    totals.waiting += waiting / ranks;
    totals.transfer += on_device ? (own.length() - waiting) / ranks : 0;
    totals.lateness[index].push_back(own.start - usual);
  }
  ++totals.matched;
  totals.with_device_times += on_device ? 1 : 0;
}

}  // namespace

Arrivals match_collectives(const Job& job, const Report& report) {
  Arrivals arrivals;
  std::map<std::pair<std::string, uint64_t>, CallTotals> of_job;
  for (const auto& [hash, members] : members_of(job, report)) {
    if (members.size() < 2 || job.has_unrelated_clocks) continue;
    const CommunicatorLog& first = *members.front().log;
    const bool has_device_times = std::ranges::any_of(
        first.collectives, [](const Collective& one) { return one.on_device.start != 0; });
    std::map<uint32_t, CallTotals> by_call;
    for (const Collective& collective : first.collectives) {
      bool on_device = false;
      const std::vector<Interval> times = times_of(collective.sequence, members, report, on_device);
      if (!times.empty() && on_device == has_device_times)
        add_match(times, on_device, by_call[collective.call]);
    }
    for (auto& [call, totals] : by_call) {
      CallTotals& sum = of_job[{first.calls[call].name, first.calls[call].bytes}];
      sum = {sum.matched + totals.matched, sum.with_device_times + totals.with_device_times,
             sum.waiting + totals.waiting, sum.transfer + totals.transfer};
      for (size_t index = 0; index < members.size() && totals.matched >= policy::kMinSamples; ++index) {
        Nanos& lateness = arrivals.lateness[members[index].process];
        lateness = std::max(lateness, lower_median(std::move(totals.lateness[index])));
      }
    }
  }
  for (const auto& [call, totals] : of_job) {
    Job::CollectiveTime time{call.first, call.second, totals.matched,
                             totals.waiting / static_cast<Nanos>(totals.matched)};
    if (totals.with_device_times > 0)
      time.transfer = totals.transfer / static_cast<Nanos>(totals.with_device_times);
    arrivals.times.push_back(std::move(time));
  }
  std::ranges::stable_sort(arrivals.times, std::greater(), [](const Job::CollectiveTime& time) {
    return scaled(time.waiting + time.transfer.value_or(0), static_cast<double>(time.matched));
  });
  return arrivals;
}

}  // namespace coldtrace
