#include "collector/serve/board.h"

#include "collector/report/advice/advice.h"
#include "collector/report/coverage.h"
#include "collector/report/json_report.h"
#include "collector/report/view_data.h"
#include "collector/report/wording.h"

namespace coldtrace {
namespace {

constexpr size_t kMostFindings = 1000;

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
  const auto is_cold = [](const LiveFinding& live) { return !live.finding().after_warmup; };
  const bool mostly_cold = 2 * std::ranges::count_if(findings, is_cold) > std::ssize(findings);
  findings.erase(mostly_cold ? std::ranges::find_if(findings, is_cold) : findings.begin());
}

}  // namespace

void Board::update(const std::function<void(Metrics&)>& change) {
  const std::lock_guard lock(mutex_);
  change(metrics_);
}

void Board::add(const std::string& program, const ProgramMetrics& news) {
  update([&](Metrics& metrics) { metrics.of(program).add(news); });
}

uint64_t Board::post(LiveFinding finding) {
  {
    const std::lock_guard lock(mutex_);
    finding.id = ++last_id_;
    findings_.push_back(finding);
    if (findings_.size() > kMostFindings) forget_one(findings_);
  }
  log(log_line(finding));
  return finding.id;
}

void Board::refresh(uint64_t id, Report report, Nanos seen_at) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(findings_, id, &LiveFinding::id);
  if (found == findings_.end()) return;
  found->report = std::move(report);
  found->last_seen_at = seen_at;
}

void Board::withdraw(uint64_t id) {
  const std::lock_guard lock(mutex_);
  std::erase_if(findings_, [id](const LiveFinding& finding) { return finding.id == id; });
}

void Board::note_saved(const std::vector<uint64_t>& ids, const std::string& trace) {
  const std::lock_guard lock(mutex_);
  for (LiveFinding& finding : findings_) {
    if (std::ranges::find(ids, finding.id) != ids.end()) finding.trace = trace;
  }
}

void Board::note_removed(const std::string& trace) {
  const std::lock_guard lock(mutex_);
  for (LiveFinding& finding : findings_) {
    if (finding.trace == trace) finding.trace.clear();
  }
}

std::string Board::metrics() const {
  std::unique_lock lock(mutex_);
  const Metrics copy = metrics_;
  lock.unlock();
  return metrics_text(copy);
}

std::vector<LiveFinding> Board::newest_first() const {
  const std::lock_guard lock(mutex_);
  return {findings_.rbegin(), findings_.rend()};
}

std::string Board::findings() const { return json_live_findings(newest_first()); }

std::string Board::view_data() const {
  std::unique_lock lock(mutex_);
  int64_t processes = 0;
  for (const auto& [name, program] : metrics_.programs) processes += program.processes;
  lock.unlock();
  return live_view_data(newest_first(), processes);
}

std::string Board::trace_of(uint64_t id) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find(findings_, id, &LiveFinding::id);
  return found != findings_.end() ? found->trace : "";
}

}  // namespace coldtrace
