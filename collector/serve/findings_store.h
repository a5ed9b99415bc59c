#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "collector/report/live_finding.h"
#include "collector/report/metrics.h"

namespace coldtrace {

// What the service knows and tells. Any thread may use it.
class FindingsStore {
 public:
  using Log = std::function<void(std::string_view line)>;

  // Told of each new finding, and of each request that joins its process's slowest. They must not wait.
  struct Listeners {
    std::function<void(const Finding&, const ProcessSummary&)> finding;
    std::function<void(const RequestSummary::Request&, const ProcessSummary&)> request;
  };

  explicit FindingsStore(Log log) : log_(std::move(log)) {}

  // Only before any process is watched.
  void listen(Listeners listeners) { listeners_ = std::move(listeners); }
  void log(std::string_view line) const { log_(line); }

  void update(const std::function<void(Metrics&)>& change);
  void add(const std::string& program, const ProgramMetrics& news);

  // How a watched process stands, for the page.
  void note_process(ProcessSummary process);
  void forget_process(ProcessId process);

  // Logs a new finding, and returns its id.
  uint64_t post(LiveFinding finding);
  // For one that has recurred. False if it has made room for later ones.
  bool refresh(uint64_t id, Report report, Nanos seen_at);
  // For one that has turned out to be something else.
  void withdraw(uint64_t id);
  void note_saved(const std::vector<uint64_t>& ids, const std::string& trace);
  void note_removed(const std::string& trace);

  struct Changes {
    std::vector<LiveFinding> findings;
    std::vector<uint64_t> withdrawn;
    uint64_t last_id = 0;
  };
  void restore(std::vector<LiveFinding> findings, uint64_t last_id);
  // Since the last time. Findings that have only recurred wait, unless they are asked for.
  Changes take_changes(bool with_recurrences);
  std::vector<LiveFinding> oldest_first() const;

  std::string metrics() const;
  std::string findings() const;
  std::string view_data() const;
  std::optional<LiveFinding> find(uint64_t id) const;

 private:
  std::vector<LiveFinding> newest_first() const;

  Log log_;
  Listeners listeners_;
  mutable std::mutex mutex_;
  Metrics metrics_;
  std::deque<LiveFinding> findings_;  // the latest, by id
  std::map<ProcessId, ProcessSummary> watched_;
  uint64_t last_id_ = 0;
  std::set<uint64_t> changed_;
  std::set<uint64_t> recurred_;
};

}  // namespace coldtrace
