#pragma once

#include <list>

#include "collector/analysis/analysis.h"
#include "collector/analysis/job/live_hangs.h"
#include "collector/cli/output_file.h"
#include "collector/cli/overflow.h"
#include "collector/host/backlog.h"
#include "collector/ingest/traced_process.h"
#include "collector/trace/trace_writer.h"

namespace coldtrace {

// From COLDTRACE_HANG_AFTER. A value that is no time is reported, and leaves the default.
std::optional<Nanos> hang_after_from_environment();

// A batch's way from the agents to the file and the live analysis, which has a thread of its own.
class Recording {
 public:
  // How long a collector may sleep between polls: the rings hold far more than this.
  static constexpr Nanos kPollInterval = 5 * kMillisecond;

  // With an empty file, only analyses. While the analysis is far behind, `consume` waits for it, but only for
  // as long as `may_wait` holds.
  explicit Recording(
      OutputFile output, std::optional<Nanos> hang_after = std::nullopt,
      std::function<bool()> may_wait = [] { return true; });

  void consume(Batch batch);
  // Leaves the file whole, without waiting for the analysis. One more batch may follow, without events.
  void consume_last_events(Batch batch);
  // Call after each poll. It tells of a hang on stderr, and of its end.
  void watch_for_hangs();
  // Ends the file, and the recording.
  Report finish();
  // The same, with the report printed on stderr.
  void finish_and_print();

 private:
  static constexpr size_t kMaxEventsBehind = 250'000;

  void store(const Batch& batch);
  uint64_t save(const Window& window);
  void analyse(Batch batch);
  void tell_of_hangs(Nanos now);
  void make_whole();
  void add_persistence_mode(Batch& batch);
  // Does nothing once the file has failed.
  void write(const std::function<void(trace::TraceWriter&)>& action);
  void give_up_writing(const std::system_error& error);

  OutputFile output_;
  std::function<bool()> may_wait_;
  const uint64_t size_limit_ = output_size_limit();
  std::map<ProcessId, ProcessInfo> running_;
  std::optional<std::string> persistence_;
  bool is_past_limit_ = false;
  Nanos hangs_due_at_ = 0;

  std::mutex file_mutex_;  // Past the size limit, both threads write.
  std::optional<trace::TraceWriter> writer_;
  bool is_whole_ = false;  // From then on, each write ends the file anew.

  // Only the backlog's jobs touch these, until it has finished.
  Analysis analysis_;
  LiveHangs hangs_;
  std::optional<Overflow> overflow_;
  Backlog backlog_{kMaxEventsBehind};
};

}  // namespace coldtrace
