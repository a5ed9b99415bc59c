#pragma once

#include "collector/host/system.h"
#include "collector/ingest/handshake.h"
#include "collector/ingest/record_decoder.h"
#include "collector/ingest/ring_reader.h"

namespace coldtrace {

class HostWatch;

// One agent, as a source of batches.
class TracedProcess {
 public:
  // A process that waits for its report is read until it says goodbye; any other until it is gone,
  // so that even calls made while it exits are in the trace.
  enum class ReadUntil { Goodbye, Death };

  TracedProcess(AgentLink link, Symbolizer& symbolizer, ReadUntil until);
  ~TracedProcess();

  // Empties the rings. Call every few milliseconds. Returns a batch when one is due.
  std::optional<Batch> poll();
  // Makes the next poll take what there is and end, though the process goes on.
  void let_go() { letting_go_ = true; }
  // True once the last batch has been returned.
  bool done() const { return done_; }

  const ProcessInfo& info() const { return info_; }
  // Tells a process that is waiting at exit how far the collector is.
  void announce(ring::CollectorState state) { link_.region->header.collector_state = state; }

 private:
  ProcessState check_state() const;
  void read_rings();
  void read_info();
  void read_threads();
  void note_new_calls(size_t first);
  void take_host_news();
  Batch take_batch();

  AgentLink link_;
  Symbolizer& symbolizer_;
  ReadUntil until_;
  RingReader rings_;
  DefinitionReader definitions_;
  RecordDecoder decoder_;
  std::unique_ptr<HostWatch> host_;
  Nanos last_cold_call_at_ = 0;
  Nanos host_news_at_ = 0;
  ProcessInfo info_;
  Batch batch_;
  ProcessStatus last_status_;
  Nanos last_batch_at_ = 0;
  Nanos ended_at_ = 0;
  bool letting_go_ = false;
  bool done_ = false;
};

}  // namespace coldtrace
