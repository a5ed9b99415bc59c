// CLOCK_MONOTONIC by way of the processor's time-stamp counter, for the two readings in each traced
// call. clock_gettime waits for earlier instructions to finish, which is dear after a launch.
#pragma once

#include <array>
#include <atomic>

#include "agent/clock.h"
#include "agent/processor.h"

namespace coldtrace::agent {

class FastClock {
 public:
  // Within about 0.1 µs of now(), so two readings may come out of order by that much.
  uint64_t read() const {
    const Line& line = lines_[current_.load(std::memory_order_acquire)];
    const uint64_t ticks = read_counter() - line.ticks.load(std::memory_order_relaxed);
    if (ticks >= line.valid_ticks.load(std::memory_order_relaxed)) [[unlikely]]
      return read_slowly();
    return line.time.load(std::memory_order_relaxed) +
           ((ticks * line.slope.load(std::memory_order_relaxed)) >> kSlopeBits);
  }

  // `read` is now() unless the kernel itself keeps time by the counter, and the clock is calibrated.
  void enable_if_trusted();
  // Call from one thread, about ten times a second.
  void calibrate();

 private:
  static constexpr int kSlopeBits = 32;

  [[gnu::cold, gnu::noinline]] static uint64_t read_slowly() { return now(); }

  struct Line {
    std::atomic<uint64_t> ticks;
    std::atomic<uint64_t> time;
    std::atomic<uint64_t> slope;
    std::atomic<uint64_t> valid_ticks;
  };

  // A line is rewritten only long after readers have moved on from it.
  std::array<Line, 16> lines_{};
  std::atomic<uint32_t> current_{0};
  bool enabled_ = false;
};

extern FastClock fast_clock;

}  // namespace coldtrace::agent
