#include "collector/report/rank_wording.h"

#include <fmt/format.h>

#include "collector/report/coverage.h"
#include "collector/report/plain_text.h"

namespace coldtrace {
namespace {

std::string short_label(const ProcessSummary& process) {
  const std::optional<uint32_t> rank = rank_of(process.info);
  return rank ? fmt::format("rank {}", *rank) : fmt::format("pid {}", process.info.pid);
}

// "0-2, 5"
std::string in_runs(const std::set<uint32_t>& numbers) {
  std::string text;
  for (const uint32_t number : numbers) {
    if (number == 0 || !numbers.contains(number - 1)) {
      text += fmt::format("{}{}", text.empty() ? "" : ", ", number);
    } else if (!numbers.contains(number + 1)) {
      text += fmt::format("-{}", number);
    }
  }
  return text;
}

}  // namespace

std::string name_ranks(const std::set<uint32_t>& ranks) {
  constexpr size_t kLongestText = 60;
  const std::string runs = in_runs(ranks);
  if (runs.size() <= kLongestText) return (ranks.size() == 1 ? "rank " : "ranks ") + runs;
  return fmt::format("{} ranks ({}, …)", format_count(ranks.size()),
                     runs.substr(0, runs.rfind(',', kLongestText)));
}

std::string name_peers(const std::vector<Peer>& peers) {
  std::set<uint32_t> ranks;
  for (const Peer& peer : peers) {
    if (peer.rank) ranks.insert(*peer.rank);
  }
  if (ranks.size() == peers.size()) return name_ranks(ranks);
  return peers.size() == 1 ? fmt::format("pid {}", peers[0].pid)
                           : counted(peers.size(), "process", "processes");
}

std::string who_has(const Finding& finding, const Report& report) {
  if (report.processes.size() < 2) return {};
  if (!finding.spread || finding.spread->members.size() < 2)
    return short_label(report.processes[finding.process]);
  const size_t count = finding.spread->members.size();
  std::set<uint32_t> ranks;
  for (const Spread::Member& member : finding.spread->members) {
    if (const std::optional<uint32_t> rank = rank_of(report.processes[member.process].info))
      ranks.insert(*rank);
  }
  const char* noun = ranks.size() == count ? "ranks" : "processes";
  if (count == finding.spread->job_size)
    return count == 2 ? fmt::format("both {}", noun) : fmt::format("all {} {}", count, noun);
  constexpr size_t kLongestList = 24;
  if (ranks.size() == count && in_runs(ranks).size() <= kLongestList) return "ranks " + in_runs(ranks);
  return fmt::format("{} of {} {}", count, finding.spread->job_size, noun);
}

std::string spread_note(const Finding& finding, const Report& report) {
  if (!finding.spread) return {};
  const Spread& spread = *finding.spread;
  const std::string own = short_label(report.processes[finding.process]);
  if (spread.others_lost) {
    return fmt::format("Stands out: {} lost {} to this, and the others typically {}.", own,
                       format_time(finding.lost), format_time(*spread.others_lost));
  }
  if (spread.stands_out)
    return fmt::format("Stands out: of {} processes, it is only in {}.", spread.job_size,
                       who_has(finding, report));
  if (spread.members.size() < 2 || finding.lost == 0) return {};
  const auto [least, most] = std::ranges::minmax(spread.members, {}, &Spread::Member::lost);
  const std::string range = format_time(least.lost) == format_time(most.lost)
                                ? format_time(most.lost)
                                : format_time(least.lost) + " to " + format_time(most.lost);
  return fmt::format("These figures are of {}; each of the {} lost {}.", own, spread.members.size(), range);
}

std::vector<std::string> odd_steps(const Report& report) {
  constexpr size_t kMaxOddSteps = 4;
  std::vector<std::string> lines;
  for (const ProcessSummary& process : report.processes) {
    if (!process.steps || !process.steps->others_p50 || lines.size() == kMaxOddSteps) continue;
    lines.push_back(fmt::format("Stands out: the typical step of {} takes {}, against {} for the others.",
                                short_label(process), format_time(process.steps->p50),
                                format_time(*process.steps->others_p50)));
  }
  return lines;
}

}  // namespace coldtrace
