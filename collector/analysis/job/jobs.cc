#include "collector/analysis/job/jobs.h"

#include <charconv>
#include <numeric>

#include "collector/analysis/job/ranks.h"
#include "common/hash.h"
#include "common/job_variables.h"

namespace coldtrace {
namespace {

constexpr uint32_t kMaxJobSize = 1U << 20;

std::string in_hexadecimal(uint32_t number) {
  std::array<char, 8> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, 16).ptr};
}

// Empty unless its launcher names the job.
std::string launch_of(const ProcessInfo& info) {
  const Launcher* launcher = info.launcher();
  std::string text;
  for (const std::string_view name : launcher != nullptr ? launcher->job : decltype(Launcher::job)()) {
    if (const std::string value = info.fact(std::string(name)); !value.empty()) text += value + '\n';
  }
  return text;
}

uint32_t job_size_of(const ProcessSummary& process) {
  uint32_t size = job_size_of(process.info).value_or(0);
  for (const auto& [hash, log] : *process.communicators) size = std::max(size, log.size);
  return size <= kMaxJobSize ? size : 0;
}

// Each set is known by one of its processes.
class Grouping {
 public:
  explicit Grouping(const Report& report) : report_(report), parents_(report.processes.size()) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  size_t group_of(size_t process) {
    while (parents_[process] != process) process = parents_[process] = parents_[parents_[process]];
    return process;
  }

  // Runs that follow each other can have the same key. A rank that comes again begins another.
  void join_by(const std::string& key, size_t index) {
    const ProcessSummary& process = report_.processes[index];
    const std::string rank = process.info.rank();
    const std::string identity =
        rank.empty() ? process.info.fact("host") + '\n' + std::to_string(process.info.pid) : rank;
    Run& run = runs_[key];
    const Interval life{process.info.time_of_day(process.first_at),
                        process.info.time_of_day(process.last_at)};
    const bool is_taken = run.identities.contains(identity);
    // A rank's helpers inherit its variables.
    if (is_taken && process.launches + process.graph_launches == 0) return;
    if (is_taken || (!rank.empty() && life.start > run.ends_at + policy::kWorstClock)) run = {};
    if (run.identities.empty()) run.first = index;
    run.identities.insert(identity);
    run.ends_at = std::max(run.ends_at, life.end);
    parents_[group_of(index)] = group_of(run.first);
  }

 private:
  struct Run {
    size_t first = 0;
    std::set<std::string> identities;
    Nanos ends_at = 0;
  };

  const Report& report_;
  std::vector<size_t> parents_;
  std::map<std::string, Run> runs_;
};

void group(size_t index, const ProcessSummary& process, Grouping& grouping) {
  const ProcessInfo& info = process.info;
  bool has_communicator = false;
  for (const auto& [hash, log] : *process.communicators) {
    if (!log.is_numbered || hash == 0) continue;
    grouping.join_by("communicator " + std::to_string(hash), index);
    has_communicator = true;
  }
  const std::string size = std::to_string(job_size_of(process)) + '\n';
  if (!info.fact("seen-from-outside").empty()) {
    grouping.join_by("named together", index);
  } else if (const std::string launch = launch_of(info); !launch.empty()) {
    grouping.join_by(size + launch, index);
  } else if (!has_communicator) {
    grouping.join_by(size + info.fact("program") + '\n' + info.fact("script") + '\n' + info.level, index);
  }
}

Job job_of(std::vector<size_t> processes, const Report& report) {
  std::ranges::stable_sort(processes, {},
                           [&](size_t index) { return rank_of(report.processes[index].info); });
  Job job{job_id_of(report.processes[processes.front()]), std::move(processes)};
  std::set<std::string> hosts;
  std::set<uint32_t> ranks;
  for (const size_t index : job.processes) {
    const ProcessSummary& process = report.processes[index];
    job.size = std::max(job.size, job_size_of(process));
    hosts.insert(process.info.fact("host"));
    if (const std::optional<uint32_t> rank = rank_of(process.info)) ranks.insert(*rank);
  }
  job.hosts = hosts.size();
  for (uint32_t rank = 0; rank < job.size && ranks.size() == job.processes.size(); ++rank) {
    if (!ranks.contains(rank)) job.missing.insert(rank);
  }
  return job;
}

}  // namespace

std::string job_id_of(const ProcessSummary& process) {
  const std::string launch = launch_of(process.info);
  if (!launch.empty()) {
    // torchrun's default is "none", and the other variables hold addresses.
    const std::string name = process.info.fact(std::string(process.info.launcher()->job.front()));
    return name.empty() || name == "none" ? in_hexadecimal(hash_bytes(launch.data(), launch.size())) : name;
  }
  const auto largest =
      std::ranges::max_element(*process.communicators, {}, [](const auto& one) { return one.second.size; });
  const bool has_own = largest != process.communicators->end() && largest->second.is_numbered;
  return has_own ? in_hexadecimal(static_cast<uint32_t>(largest->first)) : "";
}

std::vector<Job> find_jobs(const Report& report) {
  Grouping grouping(report);
  const std::set<size_t> superseded = superseded_windows(report);
  std::vector<size_t> candidates;
  for (const bool launches : {true, false}) {
    for (size_t index = 0; index < report.processes.size(); ++index) {
      const ProcessSummary& process = report.processes[index];
      const bool was_seen = process.calls > 0 || process.info.facts.contains("seen-from-outside");
      if ((process.launches + process.graph_launches > 0) != launches || !was_seen ||
          superseded.contains(index))
        continue;
      candidates.push_back(index);
      group(index, process, grouping);
    }
  }
  std::map<size_t, std::vector<size_t>> groups;
  for (const size_t index : candidates) groups[grouping.group_of(index)].push_back(index);
  std::vector<Job> jobs;
  for (auto& [first, processes] : groups) {
    const ProcessSummary& process = report.processes[first];
    const bool is_helper = process.launches + process.graph_launches == 0 && !process.open_unit.is_stuck();
    if (processes.size() > 1 || (job_size_of(process) > 1 && !is_helper && !process.info.rank().empty()))
      jobs.push_back(job_of(std::move(processes), report));
  }
  return jobs;
}

std::map<uint64_t, std::vector<Member>> members_of(const Job& job, const Report& report) {
  std::map<uint64_t, std::vector<Member>> members;
  for (const size_t process : job.processes) {
    for (const auto& [hash, log] : *report.processes[process].communicators)
      members[hash].push_back({process, &log});
  }
  return members;
}

}  // namespace coldtrace
