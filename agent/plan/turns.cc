#include "agent/plan/turns.h"

#include <unistd.h>

#include <atomic>

#include "agent/clock.h"
#include "agent/plan/binaries.h"
#include "agent/process_guards.h"
#include "agent/recorder/this_thread.h"
#include "common/hash.h"

namespace coldtrace::agent::plan {
namespace {

// The plan stays out of the short pauses of a loop, whose steps it would delay.
constexpr uint64_t kQuietTime = 20 * kMillisecond;
// A step may need the loader's lock, so a constructor waits no longer than this.
constexpr uint64_t kTimeoutInLoader = 2 * kSecond;
constexpr uint64_t kManyStreams = ~uint64_t{0};

std::atomic<bool> in_step{false};
std::atomic<uint32_t> holds{0};
// The GPU is idle if every submission has been waited for.
std::atomic<uint64_t> submitted{0};
std::atomic<uint64_t> waited_for{0};
std::atomic<uint64_t> busy_stream{0};
std::atomic<uint64_t> submitted_at{0};
std::atomic_flag is_noting;
thread_local bool is_plans_thread = false;

uint64_t stream_of(const TracedCall& call, const CallFrame& frame) {
  constexpr uint64_t kLegacy = 1;
  constexpr uint64_t kPerThread = 2;
  if (call.arguments < Arguments::Launch && call.stream_at == kNone) return kManyStreams;
  uint64_t stream = call.arguments >= Arguments::Launch ? frame.launch(call.arguments, nullptr).stream
                    : call.stream_at == kDefaultStream  ? 0
                                                        : frame.words()[call.stream_at];
  if (stream == 0) stream = call.has_per_thread_default ? kPerThread : kLegacy;
  return stream == kPerThread ? mix(gettid()) : stream;
}

template <typename Action>
void exclusively(Action action) {
  while (is_noting.test_and_set(std::memory_order_acquire)) nap(kMicrosecond);
  action();
  is_noting.clear(std::memory_order_release);
}

}  // namespace

bool try_to_begin_step() {
  is_plans_thread = in_step = true;
  if (holds == 0 && waited_for == submitted && now() > submitted_at + kQuietTime) return true;
  in_step = false;
  return false;
}

void end_step() { in_step = false; }

bool keep_next_step_back() {
  ++holds;
  return in_step && !is_plans_thread;
}

void let_next_step_go() { --holds; }

Hold::Hold() {
  if (!keep_next_step_back()) return;
  const KeepErrno keep;
  const uint64_t start = now();
  for (uint64_t check_at = start + kTimeoutInLoader; in_step && is_held_; nap(20 * kMicrosecond)) {
    if (now() < check_at) continue;
    is_held_ = !is_in_loader();
    check_at += kTimeoutInLoader;
  }
  if (const SeasonedThread thread; thread)
    thread->record_span(ring::SpanKind::ModuleLoad, start, now(), thread->thread());
}

Hold::~Hold() { let_next_step_go(); }

bool submits_work(const TracedCall& call) {
  using enum ring::CallClass;
  return call.call_class == Launch || call.call_class == GraphLaunch || call.call_class == HostFunction ||
         call.arguments == Arguments::BeginCapture;
}

bool waits_for_work(const TracedCall& call) {
  return call.call_class == ring::CallClass::Sync ? call.event_at == kNone : call.name == "cuMemcpyDtoH";
}

uint64_t submissions() { return submitted; }

void note_submission(const TracedCall& call, const CallFrame& frame) {
  // A capture may spread to other streams. A wait for the whole context succeeds only once it has ended.
  const uint64_t stream = call.arguments == Arguments::BeginCapture ? kManyStreams : stream_of(call, frame);
  exclusively([stream] {
    busy_stream = waited_for == submitted || busy_stream == stream ? stream : kManyStreams;
    ++submitted;
  });
  submitted_at = now();
}

void note_wait(const TracedCall& call, const CallFrame& frame, uint64_t submissions_before) {
  const uint64_t stream = stream_of(call, frame);
  exclusively([&] {
    if (submitted == submissions_before && (stream == kManyStreams || stream == busy_stream))
      waited_for = submissions_before;
  });
}

void forget_turns_after_fork() {
  in_step = false;
  holds = 0;
  is_noting.clear();
}

}  // namespace coldtrace::agent::plan
