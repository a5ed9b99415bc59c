#include "agent/gap_sampler.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "agent/clock.h"
#include "agent/recorder/region.h"
#include "agent/recorder/stacks.h"
#include "agent/recorder/this_thread.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kLongGap = 10 * kMillisecond;
// Bounds the cost in a process with a large pool of threads. The first threads matter most.
constexpr int kMostThreads = 32;

struct Reading {
  uint32_t thread;
  uint64_t time;
  uint64_t processor_time;
  uint64_t sampled_after;  // the start of the last call before the gap that was last sampled
};
std::array<Reading, ring::kWriters> readings;

uint64_t processor_time_of(uint32_t thread) {
  constexpr uint32_t kThreadScheduleClock = 6;  // The kernel's encoding of another thread's clock.
  timespec time{};
  clock_gettime(static_cast<clockid_t>(~thread << 3 | kThreadScheduleClock), &time);
  return time.tv_sec * kSecond + time.tv_nsec;
}

// Such as a compiler that it waits for.
bool has_child(uint32_t thread) {
  std::array<char, 64> path{};
  snprintf(path.data(), path.size(), "/proc/self/task/%u/children", thread);
  const int file = open(path.data(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  const bool found = read(file, path.data(), 1) == 1;
  close(file);
  return found;
}

void sample(size_t index, ThreadRecorder& sampler) {
  const ring::Writer& writer = shared_region->writers[index];
  const uint32_t thread = writer.thread;
  const uint64_t last_call = writer.in_flight_since;
  const Reading before = readings[index];
  Reading& reading = readings[index] = {thread, now(), processor_time_of(thread), before.sampled_after};
  if (before.thread != thread || writer.in_flight_api != 0 || last_call + kLongGap > reading.time) return;
  const uint64_t ran = reading.processor_time - before.processor_time;
  if (ran == 0 && before.sampled_after == last_call) return;  // It is where it was.
  reading.sampled_after = last_call;

  const uintptr_t python_state = recorder_at(index).python_state();
  const uint64_t start = std::max(before.time, last_call);
  const bool busy = 2 * ran >= reading.time - start || (python_state == 0 && has_child(thread));
  sampler.record_span(busy ? ring::SpanKind::Ran : ring::SpanKind::Slept, start, reading.time, thread,
                      define_python_stack(python_state));
}

}  // namespace

void sample_gaps() {
  const ThisThread sampler;
  int sampled = 0;
  for (size_t index = 0; sampler && index < ring::kWriters && sampled < kMostThreads; ++index) {
    const ring::Writer& writer = shared_region->writers[index];
    if (writer.state != ring::WriterState::Active || writer.in_flight_since == 0) continue;
    sample(index, *sampler);
    ++sampled;
  }
}

}  // namespace coldtrace::agent
