#include "collector/analysis/job/clocks.h"

#include "collector/analysis/job/jobs.h"
#include "collector/frameworks/collectives.h"

namespace coldtrace {
namespace {

// One moment, on a process's own clock, and how far the job's clock was ahead of its time of day.
struct ClockPair {
  Nanos time = 0;
  Nanos offset = 0;
};

ClockPair median_of(std::span<const ClockPair> pairs) {
  std::vector<Nanos> offsets(pairs.size());
  std::ranges::transform(pairs, offsets.begin(), &ClockPair::offset);
  return {pairs[pairs.size() / 2].time, lower_median(std::move(offsets))};
}

// A line through the medians of the first and the last third, which stalls do not move.
ClockCorrection fit_line(std::vector<ClockPair> pairs, Nanos origin) {
  std::ranges::sort(pairs, {}, &ClockPair::time);
  const size_t third = (pairs.size() + 2) / 3;
  const ClockPair early = median_of(std::span(pairs).first(third));
  const ClockPair late = median_of(std::span(pairs).last(third));
  ClockCorrection line{.drift = std::clamp(ratio(late.offset - early.offset, late.time - early.time),
                                           -policy::kWorstDrift, policy::kWorstDrift)};
  for (ClockPair& pair : pairs) pair.offset -= scaled(pair.time - origin, line.drift);
  line.offset = median_of(pairs).offset;
  std::vector<Nanos> errors;
  errors.reserve(pairs.size());
  for (const ClockPair& pair : pairs) errors.push_back(std::abs(pair.offset - line.offset));
  std::ranges::sort(errors);
  line.error = errors[static_cast<size_t>((1 - policy::kAlike) * static_cast<double>(errors.size() - 1))];
  return line;
}

std::vector<ClockPair> by_collectives(const ProcessSummary& process, const ProcessSummary& reference) {
  std::vector<ClockPair> pairs;
  for (const auto& [hash, log] : *process.communicators) {
    const auto shared = reference.communicators->find(hash);
    if (shared == reference.communicators->end()) continue;
    std::vector<char> is_joint(log.calls.size());
    std::ranges::transform(log.calls, is_joint.begin(),
                           [](const auto& call) { return needs_every_rank(call.name); });
    for (const Collective& own : log.collectives) {
      const Collective* other = shared->second.find(own.sequence);
      if (other != nullptr && is_joint[own.call] != 0 && own.on_device.end != 0 && other->on_device.end != 0)
        pairs.push_back({own.on_device.end, reference.job_time(other->on_device.end) -
                                                process.info.time_of_day(own.on_device.end)});
    }
  }
  return pairs;
}

std::vector<ClockPair> by_steps(const ProcessSummary& process, const ProcessSummary& reference) {
  std::vector<ClockPair> pairs;
  const auto waits_for_peers = [](const ProcessSummary& one) {
    return one.steps && one.steps->budget[static_cast<size_t>(Category::Collective)] > 0;
  };
  if (!process.steps || !reference.steps || !(waits_for_peers(process) || waits_for_peers(reference)) ||
      std::max(process.steps->count, reference.steps->count) >
          std::min(process.steps->count, reference.steps->count) + 1)
    return pairs;
  for (const auto& [index, end] : process.steps->ends) {
    if (const auto other = reference.steps->ends.find(index); other != reference.steps->ends.end())
      pairs.push_back({end, reference.job_time(other->second) - process.info.time_of_day(end)});
  }
  return pairs;
}

bool has_same_clock(const ProcessSummary& one, const ProcessSummary& other) {
  return one.info.fact("host") == other.info.fact("host") &&
         std::abs(one.info.time_of_day(0) - other.info.time_of_day(0)) < policy::kSameClock;
}

// False if nothing relates the two.
bool align(ProcessSummary& process, const ProcessSummary& reference) {
  const Nanos origin = process.info.started_at;
  std::vector<ClockPair> pairs = by_collectives(process, reference);
  const bool has_collectives = pairs.size() >= policy::kMinSamples;
  std::optional<ClockCorrection> fitted;
  if (has_collectives) fitted = fit_line(std::move(pairs), origin);
  // Imports begin their time where they like.
  if (has_same_clock(process, reference) || (process.info.is_imported() && !fitted)) {
    ClockCorrection same = reference.clock;
    same.offset =
        process.info.is_imported() ? 0 : reference.job_time(origin) - process.info.time_of_day(origin);
    if (!fitted || std::abs(fitted->offset - same.offset) < policy::kSameClock + fitted->error) {
      process.clock = same;
      return true;
    }
  }
  if (!fitted) {
    pairs = by_steps(process, reference);
    if (pairs.size() < policy::kMinSamples) return false;
    fitted = fit_line(std::move(pairs), origin);
    // Two ranks may count their steps from different ones.
    fitted->error += process.steps ? process.steps->p50 : 0;
  }
  process.clock = *fitted;
  process.clock.error += reference.clock.error;
  return true;
}

}  // namespace

void align_clocks(Job& job, Report& report) {
  // A rank is held against one of its own host, or else the first rank of a communicator that it shares.
  std::map<std::string, size_t> by_host;
  std::map<uint64_t, size_t> by_communicator;
  std::set<size_t> left(job.processes.begin() + 1, job.processes.end());
  const auto offer = [&](size_t index) {
    by_host.try_emplace(report.processes[index].info.fact("host"), index);
    for (const auto& [hash, log] : *report.processes[index].communicators)
      by_communicator.try_emplace(hash, index);
    job.clock_error = std::max(job.clock_error, report.processes[index].clock.error);
  };
  offer(job.processes.front());
  const auto is_aligned = [&](size_t index) {
    ProcessSummary& process = report.processes[index];
    std::vector<size_t> references;
    if (const auto host = by_host.find(process.info.fact("host")); host != by_host.end())
      references.push_back(host->second);
    for (const auto& [hash, log] : *process.communicators) {
      if (by_communicator.contains(hash)) references.push_back(by_communicator[hash]);
    }
    references.push_back(job.processes.front());
    if (std::ranges::none_of(references,
                             [&](size_t other) { return align(process, report.processes[other]); }))
      return false;
    offer(index);
    return true;
  };
  while (std::erase_if(left, is_aligned) > 0) {
  }
  job.has_unrelated_clocks = !left.empty();
}

}  // namespace coldtrace
