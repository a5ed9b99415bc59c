#pragma once

#include <deque>
#include <functional>
#include <mutex>

#include "collector/report/live_finding.h"
#include "collector/report/metrics.h"

namespace coldtrace {

// What the service knows and tells. Any thread may use it.
class Board {
 public:
  using Log = std::function<void(std::string_view line)>;

  explicit Board(Log log) : log_(std::move(log)) {}

  void log(std::string_view line) const { log_(line); }

  void update(const std::function<void(Metrics&)>& change);
  void add(const std::string& program, const ProgramMetrics& news);

  // Logs a new finding, and returns its id.
  uint64_t post(LiveFinding finding);
  // For one that has recurred.
  void refresh(uint64_t id, Report report, Nanos seen_at);
  // For one that has turned out to be something else.
  void withdraw(uint64_t id);
  void note_saved(const std::vector<uint64_t>& ids, const std::string& trace);
  void note_removed(const std::string& trace);

  std::string metrics() const;
  std::string findings() const;
  std::string view_data() const;
  // Empty if none is saved for it.
  std::string trace_of(uint64_t id) const;

 private:
  std::vector<LiveFinding> newest_first() const;

  Log log_;
  mutable std::mutex mutex_;
  Metrics metrics_;
  std::deque<LiveFinding> findings_;  // the latest, by id
  uint64_t last_id_ = 0;
};

}  // namespace coldtrace
