#pragma once

#include "collector/ingest/stretch.h"

namespace coldtrace {

// One agent, as its standing collector sees it: a source of batches that steps aside for as long as
// `coldtrace attach` wants the rings.
class TracedProcess {
 public:
  TracedProcess(AgentLink link, Symbolizer& symbolizer, ReadUntil until, Nanos batches_held_for = 0);

  // Empties the rings. Call every few milliseconds. Returns a batch when one is due.
  std::optional<Batch> poll();
  // In place of a poll: shows the agent that its collector is alive. False once the process has ended.
  bool stand_by();
  // Makes the next poll take what there is and end, though the process goes on.
  void let_go();
  // Ends the current stretch, and begins another that remembers nothing.
  void renew();
  // True once the last batch has been returned.
  bool done() const { return done_; }
  // True from the batch with the last events until `done`.
  bool awaits_details() const { return stretch_ && !stretch_->is_reading(); }
  bool is_corrupt_and_alive() const;
  bool is_out_of_ids() const { return stretch_ && stretch_->is_out_of_ids(); }
  std::set<int> cpus() const { return stretch_ ? stretch_->cpus() : std::set<int>(); }
  const ring::Region& region() const { return *link_.region; }
  // The rings' pages would count as this process's too, though they are the agent's. Call it after a poll.
  void release_read_pages();

  // Says that the first `events` of the current stretch would no longer be lost with this collector.
  void note_judged(uint64_t events);

  // As it was at the start.
  const ProcessInfo& info() const { return info_; }
  // Tells a process that is waiting at exit how far the collector is.
  void announce(ring::CollectorState state) { header().collector_state = state; }

 private:
  ring::Header& header() { return link_.region->header; }
  void begin_stretch();

  AgentLink link_;
  Symbolizer& symbolizer_;
  ReadUntil until_;
  Nanos batches_held_for_;
  ProcessInfo info_;
  std::optional<Stretch> stretch_;
  uint64_t judged_ = 0;
  uint64_t released_at_ = 0;  // in chunks given back
  bool has_rings_ = false;
  bool letting_go_ = false;
  bool done_ = false;
};

}  // namespace coldtrace
