#pragma once

#include <deque>

#include "collector/trace/trace_writer.h"

namespace coldtrace {

// Some seconds of one process, with all that is needed to read them.
struct Window {
  Batch standing;  // no events: the process's info, definitions and status at the end
  ProcessStatus before;
  std::vector<std::shared_ptr<const std::string>> frames;

  size_t bytes() const;
  // As a process of its own, whose id must be new, since a report reads each id from one file only. Throws
  // std::system_error if the file cannot take it.
  void write_to(trace::TraceWriter& writer, ProcessId process) const;
};

// Keeps a process's latest batches, compressed.
class FlightRecorder {
 public:
  explicit FlightRecorder(Nanos keep) : keep_(keep) {}

  void consume(const Batch& batch);
  void forget_events();

  const Batch& standing() const { return standing_; }
  Window window() const;

 private:
  struct Kept {
    Nanos age;  // of the recorder
    ProcessStatus status;
    std::shared_ptr<const std::string> frame;
  };

  void forget_oldest();

  Nanos keep_;
  trace::BlockPacker packer_;
  Batch standing_;
  ProcessStatus before_;
  std::deque<Kept> kept_;
  size_t bytes_ = 0;
  Nanos age_ = 0;  // It stands nearly still in a stall, so that a long one keeps its run-up.
};

}  // namespace coldtrace
