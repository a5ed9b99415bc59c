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
  // A window is `keep` long, and can be made to reach further back by up to `reserve`.
  explicit FlightRecorder(Nanos keep, Nanos reserve = 0) : keep_(keep), reserve_(reserve) {}

  void consume(const Batch& batch);
  void forget_events();

  const Batch& standing() const { return standing_; }
  Window window(Nanos since = kLatestTime) const;

 private:
  struct Kept {
    Nanos age;  // of the recorder
    Nanos complete_until;
    ProcessStatus status;
    std::shared_ptr<const std::string> frame;
  };

  void forget_oldest();

  Nanos keep_;
  Nanos reserve_;
  Batch standing_;
  ProcessStatus before_;
  std::deque<Kept> kept_;
  size_t bytes_ = 0;
  Nanos age_ = 0;  // It stands nearly still in a stall, so that a long one keeps its run-up.
};

}  // namespace coldtrace
