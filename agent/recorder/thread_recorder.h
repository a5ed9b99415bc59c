// Turns one thread's calls into records. Every source of calls feeds this.
#pragma once

#include "agent/calls.h"
#include "agent/recorder/kernels.h"
#include "agent/recorder/ring_writer.h"
#include "agent/recorder/stack_budget.h"
#include "agent/recorder/usage_meter.h"

namespace coldtrace::agent {

// A row of the call table, as one source sees it.
struct Api {
  TracedCall call;
  bool from_wrapper = false;
  std::atomic<ring::DefinitionId> name{0};  // defined at its first call
  std::atomic<bool> used{false};
};

// What a launch's arguments showed. They are OddAnew if this kernel has not been misaligned in that way
// before.
enum class Pointers : uint8_t { Aligned, Odd, OddAnew };

class ThreadRecorder {
 public:
  ThreadRecorder() = default;
  // `previous` is the one that had the same writer.
  ThreadRecorder(RingWriter ring, uint32_t thread, const ThreadRecorder& previous)
      : ring_(ring), thread_(thread), stacks_(previous.stacks_.handed_on()) {}

  // `words` are the call's leading arguments, and `start` is for a call noticed after it began.
  void enter(Api& api, const uint64_t* words, uint64_t start = 0);
  // Between enter and leave of a launch that succeeded.
  Pointers describe_launch(const Api& api, const AcceptedLaunch& launch);
  // Likewise, for a source that reads its calls' arguments itself.
  void describe_kernel(ring::DefinitionId name, const std::array<uint32_t, 3>& grid,
                       const std::array<uint32_t, 3>& block, uint32_t scalars, bool is_first);
  void mark_as_timed() { outermost_.call.header.flags |= ring::kTimed; }
  void describe_transfer(uint64_t bytes, bool blocks);
  // `end` is for a call noticed after it ended.
  void leave(Api& api, const uint64_t* words, int result, uint32_t correlation, uint64_t end = 0);

  // The same in few instructions, for a launch like thousands before it: the driver's own code pushes
  // ours out of the nearest caches each time. Where these return false, use enter, describe_launch and leave.
  bool enter_routine_launch(Api& api);
  bool leave_routine_launch(const Api& api, const AcceptedLaunch& launch, uint32_t correlation);

  // The outermost call under way, or null.
  const Api* open_call() const { return depth_ > 0 ? open_[0].api : nullptr; }
  // For when that call's end will never be reported.
  void abandon_open_calls();

  [[gnu::noinline]] void record_span(ring::SpanKind kind, uint64_t start, uint64_t end, uint32_t thread,
                                     uint32_t subject = 0);
  // Books the time from `start` to now to the tracer.
  [[gnu::cold, gnu::noinline]] void record_own_cost(uint64_t start);
  void record_device_op(ring::DeviceOpRecord op);
  void record_command(ring::CommandRecord command);
  void record_sample(ring::SampleRecord sample);
  void sample_own_stack(uint64_t time);

  RingWriter& ring() { return ring_; }
  uint32_t thread() const { return thread_; }
  void note_python_state();
  // As of its first call or its last stack. Any thread may ask.
  uintptr_t python_state() const { return __atomic_load_n(&python_state_, __ATOMIC_RELAXED); }
  void retire() { ring_.retire(); }

 private:
  struct OpenCall {
    Api* api;
    uint64_t start;  // 0 for a call that is merged into the one around it
  };

  [[gnu::noinline]] void read_arguments(const Api& api, const uint64_t* words, ring::CallRecord& call);
  void finish_outermost(Api& api);
  void abandon_calls_from_before_break();

  // What a routine launch touches comes first.
  RingWriter ring_;
  uint32_t thread_ = 0;
  uint32_t depth_ = 0;
  std::array<OpenCall, 4> open_{};
  StackBudget stacks_;
  std::array<const Kernel*, 64> recent_kernels_{};  // The shared table spreads them over many pages.
  ring::LaunchRecord outermost_{};
  ring::CallRecord nested_{};
  bool owes_stack_ = false;  // to the outermost call
  uintptr_t python_state_ = 0;
  UsageMeter usage_;
};

}  // namespace coldtrace::agent
