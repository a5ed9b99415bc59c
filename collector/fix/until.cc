#include "collector/fix/until.h"

#include "collector/analysis/process_analysis.h"
#include "collector/host/system.h"

namespace coldtrace {
namespace {

constexpr Nanos kCheckInterval = 500 * kMillisecond;
// Loops of a program's set-up, as to fill its weights, are briefer than this.
constexpr Nanos kSteadyTime = kSecond;
// A service that has launched kernels, and then does nothing for this long, is waiting for requests.
constexpr Nanos kRestTime = 3 * kSecond;
constexpr double kMaxCpuAtRest = 0.1;

}  // namespace

void MarkSearch::observe(const Batch& batch) {
  for (const auto& [id, name] : batch.definitions.names) {
    if (name == name_) ids_.emplace(batch.process, id);
  }
  for (const Span& span : batch.spans) {
    if (!span.is_annotation()) continue;
    // A name with a number in it is kept as its pattern, and its own text.
    const std::pair<ProcessId, NameId> key(batch.process, span.text == name_ ? 0 : span.subject);
    if (span.text == name_) ids_.insert(key);
    Nanos& first = first_uses_.try_emplace(key, span.start).first->second;
    first = std::min(first, span.start);
  }
}

std::optional<Nanos> MarkSearch::time() const {
  std::optional<Nanos> earliest;
  for (const auto& id : ids_) {
    if (const auto use = first_uses_.find(id); use != first_uses_.end())
      earliest = std::min(earliest.value_or(kLatestTime), use->second);
  }
  return earliest;
}

struct Until::Followed {
  ProcessAnalysis analysis{{}, std::nullopt, {}};
  bool has_launched = false;
};

Until::Until(const std::string& point) {
  if (point != kFirstStep) mark_.emplace(point);
}

Until::~Until() = default;

void Until::observe(const Batch& batch) {
  if (mark_) return mark_->observe(batch);
  if (batch.status.state != ProcessState::Running) {
    followed_.erase(batch.process);
    return;
  }
  std::unique_ptr<Followed>& one = followed_[batch.process];
  if (!one) one = std::make_unique<Followed>();
  if (std::ranges::any_of(batch.calls, &Call::runs_kernels)) one->has_launched = true;
  if (std::ranges::any_of(batch.calls, &Call::submits_work) || !batch.status.in_flight.empty())
    active_at_ = monotonic_now();
  one->analysis.consume(batch);
}

bool Until::is_stepping() {
  return std::ranges::all_of(followed_, [](const auto& entry) {
    if (!entry.second->has_launched) return true;
    std::vector<Finding> findings;
    const ProcessSummary summary = entry.second->analysis.so_far(findings);
    return summary.warm_since && summary.steps && summary.steps->span >= kSteadyTime;
  });
}

bool Until::is_at_rest(const std::vector<int>& processes, Nanos now) {
  int64_t ticks = 0;
  bool reads_disk = false;
  for (const int pid : processes) {
    const TaskStat stat =
        parse_stat(read_text("/proc/" + std::to_string(pid) + "/stat")).value_or(TaskStat{});
    ticks += stat.user_ticks + stat.system_ticks;
    reads_disk = reads_disk || stat.state == 'D';
  }
  const Nanos worked = std::abs(ticks - std::exchange(ticks_, ticks)) * kSecond / sysconf(_SC_CLK_TCK);
  if (reads_disk || static_cast<double>(worked) > kMaxCpuAtRest * static_cast<double>(now - checked_at_))
    active_at_ = now;
  return now >= active_at_ + kRestTime;
}

bool Until::is_reached(const std::function<std::vector<int>()>& processes) {
  if (mark_) return mark_->time().has_value();
  const Nanos now = monotonic_now();
  if (now < checked_at_ + kCheckInterval) return false;
  const bool has_launched =
      std::ranges::any_of(followed_, [](const auto& entry) { return entry.second->has_launched; });
  const bool is_resting = is_at_rest(processes(), now);
  checked_at_ = now;
  return has_launched && (is_resting || is_stepping());
}

}  // namespace coldtrace
