#pragma once

#include "collector/trace/block_packer.h"

namespace coldtrace::trace {

// Appends batches to a file, each as one block that is in the file when `write` returns. Every
// method throws std::system_error if the file cannot take it.
class TraceWriter {
 public:
  // The descriptor stays the caller's. Past `size_limit` bytes, `write` leaves the events out.
  TraceWriter(int file, uint64_t size_limit);

  void write(const Batch& batch) { put(batch, !reached_size_limit()); }
  void write_despite_limit(const Batch& batch) { put(batch, true); }
  // Marks the file as whole. After another `write`, call it again.
  void finish();

  uint64_t written() const { return written_; }
  bool reached_size_limit() const { return written_ >= size_limit_; }
  // All but the events of each process that is still running.
  std::map<ProcessId, Batch> standings() const;

 private:
  // Everything about a process but its events, which a checkpoint repeats.
  struct Standing {
    Batch batch;
    uint64_t checkpoint_due_at = 0;
  };

  void put(const Batch& batch, bool with_events);
  void write_checkpoint(Standing& standing);
  void write_block(std::string_view frame);
  void append(const void* data, size_t size);

  int file_;
  uint64_t size_limit_;
  uint64_t written_ = 0;
  bool left_events_out_ = false;
  std::map<ProcessId, Standing> running_;
  BlockPacker packer_;
  std::string framed_;
};

}  // namespace coldtrace::trace
