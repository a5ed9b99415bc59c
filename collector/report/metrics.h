// What `coldtrace serve` tells Prometheus. docs/reference/serve.md lists the names.
#pragma once

#include "collector/analysis/model/report.h"

namespace coldtrace {

// The wall time that a loop's steps span, and two parts of it.
struct LoopTimes {
  Nanos span = 0;
  Nanos idle = 0;
  std::optional<Nanos> gpu_busy;
};

// Those of one program, which may have many processes.
struct ProgramMetrics {
  using Topic = std::pair<std::string_view, Cause>;  // a finding's kind, and a cause

  int64_t processes = 0;
  uint64_t events = 0;
  uint64_t dropped = 0;
  Histogram steps;
  Histogram requests;
  LoopTimes loop;         // in all
  LoopTimes latest_loop;  // in the latest review that had steps
  std::array<Histogram, static_cast<size_t>(CallKind::Last) + 1> calls;
  std::map<Topic, uint64_t> findings;
  std::map<Topic, Nanos> lost;
  std::map<std::pair<Topic, bool>, Nanos> last_seen_at;  // since 1970, by whether it was after warm-up

  void add(const ProgramMetrics& news);
};

// The steps of one process, since it connected.
struct RankTotals {
  uint64_t steps = 0;
  Budget budget{};
};

struct RankMetrics {
  Nanos since_progress = 0;
  bool is_culprit = false;
  bool is_victim = false;
  RankTotals totals;
};

// Of the processes that are connected. Those with no rank share one entry for each program, as do the ranks
// beyond a limit.
struct Ranks {
  using Labels = std::tuple<std::string, std::string, std::string>;  // program, job and rank

  RankMetrics& of(const std::string& program, const std::string& job, std::optional<uint32_t> rank);

  std::map<Labels, RankMetrics> entries;
};

struct Metrics {
  struct Presence {
    int64_t processes = 0;
    Nanos since = 0;          // It has been connected, or else absent.
    bool is_service = false;  // It has once stayed for long.
  };

  void connect(const std::string& program, Nanos now);
  void disconnect(const std::string& program, Nanos now);
  // A label comes from a traced program, so there is a limit to how many there are, and how long. A program
  // that stays for some seconds takes over the label of one that has left.
  ProgramMetrics& of(const std::string& program, Nanos now);

  std::map<std::string, Presence> presence;  // of those that are connected, or have a label
  std::map<std::string, ProgramMetrics> programs;
  Ranks ranks;
  uint64_t refused = 0;
  uint64_t memory_resets = 0;
  uint64_t windows_saved = 0;
  uint64_t windows_lost = 0;
  uint64_t stored_bytes = 0;
  uint64_t spans_sent = 0;
  uint64_t spans_rejected = 0;
  uint64_t spans_dropped = 0;
};

// In Prometheus's text format.
std::string metrics_text(const Metrics& metrics);

}  // namespace coldtrace
