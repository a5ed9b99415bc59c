#include "collector/host/preemptors.h"

#include <algorithm>
#include <cerrno>

namespace coldtrace {
namespace {

constexpr size_t kMaxCpus = 64;
constexpr size_t kMaxTurns = 16384;
constexpr size_t kMaxNames = 4096;

perf_event_attr switches_and_names() {
  perf_event_attr event = software_event(PERF_COUNT_SW_DUMMY);
  event.context_switch = 1;
  event.comm = 1;
  return event;
}

std::string task_file(int pid, int task, const char* name) {
  return "/proc/" + std::to_string(pid) + "/task/" + std::to_string(task) + "/" + name;
}

}  // namespace

CpuWatch::Cpu::Cpu(int number) : ring(open_event(switches_and_names(), -1, number)) {}

std::shared_ptr<CpuWatch> CpuWatch::shared() {
  static std::mutex mutex;
  static std::weak_ptr<CpuWatch> latest;
  const std::lock_guard lock(mutex);
  std::shared_ptr<CpuWatch> watch = latest.lock();
  if (watch == nullptr) latest = watch = std::make_shared<CpuWatch>();
  return watch;
}

void CpuWatch::follow(int cpu, Nanos now) {
  const std::lock_guard lock(mutex_);
  if (refused_) return;
  if (!cpus_.contains(cpu) && cpus_.size() >= kMaxCpus) {
    const auto oldest =
        std::ranges::min_element(cpus_, {}, [](const auto& one) { return one.second.followed_at; });
    if (now < oldest->second.followed_at + 200 * kMillisecond) return;
    cpus_.erase(oldest);
  }
  Cpu& followed = cpus_.try_emplace(cpu, cpu).first->second;
  followed.followed_at = now;
  refused_ = !followed.ring && cpus_.size() == 1;
}

void CpuWatch::drain() {
  const std::lock_guard lock(mutex_);
  for (auto& entry : cpus_) {
    std::deque<Turn>& turns = entry.second.turns;
    const bool whole = entry.second.ring.drain([&](const PerfRecord& record) {
      const auto pid = static_cast<int>(record.words[0] & UINT32_MAX);
      const auto task = static_cast<int>(record.words[0] >> 32);
      if (record.header.type == PERF_RECORD_SWITCH_CPU_WIDE && record.switches_out()) {
        turns.push_back({record.time(), pid, task});
      } else if (record.header.type == PERF_RECORD_COMM) {
        if (new_names_.size() >= kMaxNames) new_names_.clear();
        new_names_[task] = reinterpret_cast<const char*>(&record.words[1]);
      }
    });
    while (turns.size() > (whole ? kMaxTurns : 0)) turns.pop_front();
  }
}

std::optional<Task> CpuWatch::preemptor(int cpu, Nanos start, Nanos end) const {
  const std::lock_guard lock(mutex_);
  const auto found = cpus_.find(cpu);
  if (found == cpus_.end()) return std::nullopt;
  const std::deque<Turn>& turns = found->second.turns;
  auto turn = std::ranges::upper_bound(turns, start, {}, &Turn::start);
  if (turn == turns.begin()) return std::nullopt;
  std::map<std::pair<int, int>, Nanos> times;
  for (--turn; turn != turns.end() && turn->start < end; ++turn) {
    const Nanos until = std::next(turn) != turns.end() ? std::min(std::next(turn)->start, end) : end;
    times[{turn->pid, turn->task}] += until - std::max(turn->start, start);
  }
  if (times.empty()) return std::nullopt;
  const auto [pid, task] =
      std::ranges::max_element(times, {}, [](const auto& one) { return one.second; })->first;
  if (pid <= 0) return Task{};
  if (const std::optional<TaskStat> stat = parse_stat(read_text(task_file(pid, task, "stat"))))
    return Task{pid, stat->name};
  const auto name = new_names_.find(task);
  return Task{pid, name != new_names_.end() ? name->second : ""};
}

void TaskCensus::count() {
  constexpr Nanos kLeastRun = 100 * kMicrosecond;
  const std::unordered_map<int, Nanos> before = std::exchange(run_times_, {});
  runners_.clear();
  for (const int pid : numbered_entries("/proc")) {
    for (const int task : numbered_entries("/proc/" + std::to_string(pid) + "/task")) {
      const Nanos total = run_times_[task] = number_in(read_text(task_file(pid, task, "schedstat")));
      const auto earlier = before.find(task);
      const Nanos ran = total - (earlier != before.end() ? earlier->second : 0);
      // The collector's pollers run all the time, wherever there is room, so they would always be suspects.
      if (before.empty() || ran < kLeastRun || OwnTurn::has_turns(task)) continue;
      if (const std::optional<TaskStat> stat = parse_stat(read_text(task_file(pid, task, "stat"))))
        runners_.push_back({{pid, stat->name}, task, stat->cpu, ran});
    }
  }
}

std::optional<Task> TaskCensus::likely_preemptor(int cpu, int victim, Nanos time) const {
  const Runner* best = nullptr;
  for (const Runner& runner : runners_) {
    if (runner.cpu == cpu && runner.task != victim && 2 * runner.ran >= time &&
        (best == nullptr || runner.ran > best->ran))
      best = &runner;
  }
  return best != nullptr ? std::optional(best->process) : std::nullopt;
}

}  // namespace coldtrace
