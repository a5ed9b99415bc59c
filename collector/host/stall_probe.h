// The native stack of a thread that runs between calls, from a perf sample. The thread is neither stopped nor
// signalled. The agent samples threads that are blocked.
#pragma once

#include "collector/events/host_samples.h"
#include "collector/host/perf_ring.h"

namespace coldtrace {

// Enough of a thread's state to unwind its stack.
struct Snapshot {
  // As DWARF numbers them.
#ifdef __x86_64__
  enum Register : size_t { kFramePointer = 6, kStackPointer, kInstruction = 16 };
#else
  enum Register : size_t { kFramePointer = 29, kLink, kStackPointer, kInstruction };
#endif

  ThreadId thread = 0;
  Nanos time = 0;
  SampleTrigger trigger = SampleTrigger::CollectorGap;
  bool is_of_long_gap = false;
  std::array<std::optional<uint64_t>, kInstruction + 1> registers;
  std::vector<uint64_t> stack;  // from the stack pointer up
};

class StallProbe {
 public:
  StallProbe(ThreadId thread, int task) : thread_(thread), task_(task) {}

  // Give it each glance at a thread that is between calls. Looks get rarer as a gap grows, and pass
  // over gaps of a length that is common.
  bool is_due(Nanos last_call_at, Nanos now);
  bool is_steady_sample_due(Nanos last_call_at, Nanos now);

  // Makes the kernel put one sample of a running thread into `ring`.
  void ask_for_sample(const PerfRing& ring, SampleTrigger trigger);
  Snapshot take_sample(const PerfRecord& record);

 private:
  ThreadId thread_;
  int task_;
  Descriptor sampler_;
  Nanos asked_at_ = 0;
  SampleTrigger trigger_ = SampleTrigger::CollectorGap;
  Nanos next_steady_ = 0;
  Nanos shortest_gap_ = kMillisecond;
  Nanos gap_start_ = 0;
  Nanos next_look_ = 0;
  Nanos round_start_ = 0;
  int gaps_in_round_ = 0;
};

}  // namespace coldtrace
