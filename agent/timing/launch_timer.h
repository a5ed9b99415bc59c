// Device times without CUPTI: a pair of events around a sample of the launches. Everything here runs on the
// program's own thread, inside a call of its own, so the context is current and cannot end meanwhile.
#pragma once

#include "agent/recorder/thread_recorder.h"
#include "agent/timing/event_pool.h"
#include "agent/timing/stream_rules.h"

namespace coldtrace::agent::timing {

inline thread_local uint32_t launches_to_candidate = 1;
inline thread_local uint64_t last_stream = 0;

// Call once for each launch of a kernel or graph.
inline bool is_candidate() { return --launches_to_candidate == 0; }

inline void note_stream(uint64_t stream) {
  if (stream != last_stream) [[unlikely]]
    note_stream_in_use(last_stream = stream);
}

// For each launch of a kernel that the driver has accepted, or is about to be given.
inline void note_launch(const TracedCall& call, const CallFrame& frame, const AcceptedLaunch& launch) {
  const uint64_t stream = explicit_stream(launch.stream, call);
  note_stream(stream);
  if (call.arguments == Arguments::LaunchEx && frame.config()->attribute_count != 0)
    note_attributes(*frame.config(), launch.function, stream);
}

// The time of one candidate, if it is chosen.
class LaunchTimer {
 public:
  // Records the first event.
  LaunchTimer(const TracedCall& call, const CallFrame& frame);
  explicit operator bool() const { return pair_ != nullptr; }

  // Call as soon as the launch has returned. Returns when that was.
  uint64_t stop();
  // `launched_at` is the start of the call, as its record has it.
  void finish(ThreadRecorder& thread, uint64_t launched_at, bool has_odd_pointers);

 private:
  EventPool* pool_ = nullptr;
  EventPool::Pair* pair_ = nullptr;
  void* stream_ = nullptr;
  uint64_t began_at_ = 0;
  uint64_t recorded_at_ = 0;
  uint64_t returned_at_ = 0;
  uint64_t stopped_at_ = 0;
};

// Its next launches are timed, so that they can be held against aligned ones.
void favour_misaligned(const ThreadRecorder& thread, void* function);

// Samples are read just before a wait, where that delays nothing.
void before_wait(ThreadRecorder& thread);
void after_wait(ThreadRecorder& thread, uint64_t start, uint64_t end);

}  // namespace coldtrace::agent::timing
