#include "collector/serve/findings_store.h"

#include "collector/host/system.h"
#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "collector/report/json_report.h"
#include "collector/report/wording.h"
#include "collector/view/live_page.h"

namespace coldtrace {
namespace {

constexpr size_t kMaxFindings = 1000;
constexpr Nanos kSlowRequest = 2;  // times the median

std::string log_line(const LiveFinding& live) {
  const Finding& finding = live.finding();
  std::string line = "finding " + std::to_string(live.id) + " in " + process_label(live.process()) +
                     " of user " + std::to_string(live.owner.user) + ": " + title_of(finding);
  if (const std::string place = place_of(finding); !place.empty()) line += ", at " + place;
  const auto leading = std::ranges::find(finding.causes, finding.leading_cause(), &CauseShare::cause);
  if (leading != finding.causes.end())
    line += ". Cause: " + evidence_for(finding, *leading, live.process().info);
  for (const std::string& note : std::holds_alternative<Hang>(finding.detail)
                                     ? notes_on(finding, live.process())
                                     : std::vector<std::string>())
    line += ". " + note.substr(0, note.find_last_not_of('.') + 1);
  return line + ". Fix: " + remedy_for(finding, live.process());
}

// Short runs, each with its cold start, must not push out what a service has shown.
void forget_one(std::deque<LiveFinding>& findings) {
  const auto is_cold = [](const LiveFinding& live) { return !live.is_after_warmup(); };
  const bool mostly_cold = 2 * std::ranges::count_if(findings, is_cold) > std::ssize(findings);
  findings.erase(std::ranges::min_element(findings, {}, [&](const LiveFinding& live) {
    return std::pair(mostly_cold && !is_cold(live), live.last_seen_at);
  }));
}

}  // namespace

void FindingsStore::update(const std::function<void(Metrics&)>& change) {
  const std::lock_guard lock(mutex_);
  change(metrics_);
}

void FindingsStore::add(const std::string& program, const ProgramMetrics& news) {
  update([&](Metrics& metrics) { metrics.of(program, monotonic_now()).add(news); });
}

uint64_t FindingsStore::post(LiveFinding finding) {
  {
    const std::lock_guard lock(mutex_);
    finding.id = ++last_id_;
    findings_.push_back(finding);
    changed_.insert(finding.id);
    if (findings_.size() > kMaxFindings) forget_one(findings_);
  }
  log(log_line(finding));
  if (listeners_.finding) listeners_.finding(finding.finding(), finding.process());
  return finding.id;
}

bool FindingsStore::refresh(uint64_t id, Report report, Nanos seen_at) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(findings_, id, &LiveFinding::id);
  if (found == findings_.end()) return false;
  found->report = std::move(report);
  found->last_seen_at = seen_at;
  recurred_.insert(id);
  return true;
}

void FindingsStore::withdraw(uint64_t id) {
  const std::lock_guard lock(mutex_);
  std::erase_if(findings_, [id](const LiveFinding& finding) { return finding.id == id; });
  changed_.insert(id);
}

void FindingsStore::note_saved(const std::vector<uint64_t>& ids, const std::string& trace) {
  const std::lock_guard lock(mutex_);
  for (LiveFinding& finding : findings_) {
    if (std::ranges::find(ids, finding.id) != ids.end()) finding.trace = trace;
  }
  changed_.insert(ids.begin(), ids.end());
}

void FindingsStore::note_removed(const std::string& trace) {
  const std::lock_guard lock(mutex_);
  for (LiveFinding& finding : findings_) {
    if (finding.trace == trace) finding.trace.clear();
  }
}

void FindingsStore::restore(std::vector<LiveFinding> findings, uint64_t last_id) {
  const std::lock_guard lock(mutex_);
  last_id_ = last_id;
  for (LiveFinding& finding : findings) {
    findings_.push_back(std::move(finding));
    if (findings_.size() > kMaxFindings) forget_one(findings_);
  }
}

FindingsStore::Changes FindingsStore::take_changes(bool with_recurrences) {
  const std::lock_guard lock(mutex_);
  if (with_recurrences) changed_.merge(std::exchange(recurred_, {}));
  Changes changes{.last_id = last_id_};
  for (const uint64_t id : std::exchange(changed_, {})) {
    const auto found = std::ranges::lower_bound(findings_, id, {}, &LiveFinding::id);
    found != findings_.end() && found->id == id ? changes.findings.push_back(*found)
                                                : changes.withdrawn.push_back(id);
  }
  return changes;
}

std::vector<LiveFinding> FindingsStore::oldest_first() const {
  const std::lock_guard lock(mutex_);
  return {findings_.begin(), findings_.end()};
}

std::string FindingsStore::metrics() const {
  std::unique_lock lock(mutex_);
  const Metrics copy = metrics_;
  lock.unlock();
  return metrics_text(copy);
}

std::vector<LiveFinding> FindingsStore::newest_first() const {
  const std::lock_guard lock(mutex_);
  return {findings_.rbegin(), findings_.rend()};
}

std::string FindingsStore::findings() const { return json_live_findings(newest_first()); }

std::string FindingsStore::view_data() const {
  ServiceState state{newest_first()};
  std::unique_lock lock(mutex_);
  for (const auto& [name, program] : metrics_.programs) {
    state.processes += program.processes;
    state.dropped += program.dropped;
  }
  for (const auto& [id, process] : watched_) state.watched.push_back(process);
  lock.unlock();
  return live_page_data(std::move(state));
}

void FindingsStore::note_process(ProcessSummary process) {
  process.kernel_names.clear();
  process.other_series.clear();
  std::unique_lock lock(mutex_);
  const ProcessSummary before = std::exchange(watched_[process.id], process);
  lock.unlock();
  if (!listeners_.request || !process.requests) return;
  const auto start_of = [](const RequestSummary::Request& request) { return request.interval.start; };
  for (const RequestSummary::Request& request : process.requests->slowest) {
    const bool is_known =
        before.requests && std::ranges::count(before.requests->slowest, start_of(request), start_of) > 0;
    // At first, every request is among the slowest.
    if (!is_known && request.interval.length() >= kSlowRequest * process.requests->p50)
      listeners_.request(request, process);
  }
}

void FindingsStore::forget_process(ProcessId process) {
  const std::lock_guard lock(mutex_);
  watched_.erase(process);
}

std::optional<LiveFinding> FindingsStore::find(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(findings_, id, &LiveFinding::id);
  return found != findings_.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace coldtrace
