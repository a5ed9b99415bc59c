// Where a thread is in a long gap between calls. It is neither stopped nor signalled.
#pragma once

#include "collector/events/readings.h"
#include "collector/host/perf_ring.h"

namespace coldtrace {

// Enough of a thread's state to unwind its stack.
struct Snapshot {
  static constexpr size_t kFramePointer = 6;  // as DWARF numbers them
  static constexpr size_t kStackPointer = 7;
  static constexpr size_t kInstruction = 16;

  ThreadId thread = 0;
  Nanos time = 0;
  Wait wait = Wait::None;
  std::array<std::optional<uint64_t>, 17> registers;
  std::vector<uint64_t> stack;  // from the stack pointer up
};

class StallProbe {
 public:
  StallProbe(ThreadId thread, int task, std::string folder)
      : thread_(thread), task_(task), folder_(std::move(folder)) {}

  // Give it each glance at a thread that is between calls. Looks get rarer as a gap grows, and pass
  // over gaps of a length that is common.
  bool is_due(Nanos last_call_at, Nanos now);

  // Of a thread that is blocked. Without the right to ptrace it, only what it waits for.
  std::optional<Snapshot> peek(char state) const;

  // Makes the kernel put one sample of a running thread into `ring`.
  void ask_for_sample(const PerfRing& ring);
  Snapshot take_sample(const PerfRecord& record);

 private:
  ThreadId thread_;
  int task_;
  std::string folder_;
  Descriptor sampler_;
  Nanos asked_at_ = 0;
  Nanos shortest_gap_ = kMillisecond;
  Nanos gap_start_ = 0;
  Nanos next_look_ = 0;
  Nanos round_start_ = 0;
  int gaps_in_round_ = 0;
};

// From a task's `syscall` and `wchan` files, either of which may be empty.
Wait wait_of(std::string_view system_call, std::string_view kernel_function, char state);

}  // namespace coldtrace
