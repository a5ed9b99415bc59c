#pragma once

#include <set>

#include "collector/host/system.h"
#include "collector/ingest/handshake.h"
#include "collector/ingest/record_decoder.h"
#include "collector/ingest/ring_reader.h"
#include "collector/ingest/slow_waits.h"

namespace coldtrace {

class HostWatch;

// A process that waits for its report is read until it says goodbye; any other until it is gone,
// so that even calls made while it exits are in the trace. The first kind ends in two batches: its last
// events at once, and then the places and samples that take time.
enum class ReadUntil { Goodbye, Death };

ProcessState state_of(const AgentLink& link, ReadUntil until);

// An unbroken time in which one collector reads one agent, as a source of batches. In a trace it is a
// process of its own.
class Stretch {
 public:
  // The rings must have been taken. `lost` is the number of events that went astray before.
  Stretch(const AgentLink& link, Symbolizer& symbolizer, ReadUntil until, uint64_t lost = 0);
  ~Stretch();

  // Empties the rings. Call every few milliseconds. Returns a batch when one is due.
  std::optional<Batch> poll();
  // Larger batches cost less for each event. Calls that have stopped coming are never held back for long.
  void hold_batches_for(Nanos time) { held_for_ = time; }
  // Makes the next poll take what there is and end in that state, though the process goes on.
  void let_go(ProcessState state) { parting_state_ = state; }
  // False once it has no more use for the rings.
  bool is_reading() const { return ended_at_ == 0; }
  // True once the last batch has been returned.
  bool done() const { return done_; }
  uint64_t events_read() const { return rings_.emitted() - rings_.dropped() - discarded_; }

  // Those on which its GPU threads have lately run.
  std::set<int> cpus() const;
  // If so, stacks and names that the collector itself finds get none any more.
  bool is_out_of_ids() const;

  void lack(const std::string& source, const std::string& why);

 private:
  void read_rings();
  void update_info();
  void read_threads();
  void end(Nanos now);
  std::optional<Batch> poll_after_end(Nanos now);
  void note_new_calls(size_t first);
  void take_host_events();
  void discard_calls_before_pause();
  Batch take_batch();

  const AgentLink& link_;
  ring::Region& region_;
  Symbolizer& symbolizer_;
  ReadUntil until_;
  uint64_t lost_before_;
  uint64_t resumed_at_;
  uint64_t discarded_ = 0;
  RingReader rings_;
  DefinitionReader definitions_;
  RecordDecoder decoder_;
  std::unique_ptr<HostWatch> host_;
  Nanos last_cold_call_at_ = 0;
  SlowWaits slow_waits_;
  Nanos host_events_at_ = 0;
  ProcessInfo info_;
  std::optional<std::tuple<uint64_t, ring::Level, bool>> info_signs_;  // what it was last made from
  Batch batch_;
  ProcessStatus last_status_;
  Nanos last_batch_at_ = 0;
  size_t last_calls_ = 0;  // in the batch before
  Nanos held_for_ = 0;
  Nanos ended_at_ = 0;
  std::optional<ProcessState> parting_state_;
  bool done_ = false;
};

}  // namespace coldtrace
