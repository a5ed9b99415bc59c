// What the real driver leaves in the unused part of a thread's stack, as seen with driver 580.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <ctime>

namespace deep_frames {

[[gnu::noinline]] inline void write_words(uint64_t first, uint64_t others) {
  [[maybe_unused]] volatile uint64_t words[5] = {first, others, others, others, others};
}

[[gnu::noinline]] inline void write_far_down(uint64_t first, uint64_t others) {
  std::array<char, 4096> frame;
  asm volatile("" : : "r"(frame.data()) : "memory");
  write_words(first, others);
  asm volatile("" : : "r"(frame.data()) : "memory");
}

inline void leave_launch(uint64_t number) { write_far_down(number, number); }

// The wait spins, and asks the kernel for errors once a second.
inline void spin_for(std::chrono::milliseconds length) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  for (auto poll_at = start + std::chrono::seconds(1); Clock::now() < start + length;) {
    if (Clock::now() < poll_at) continue;
    write_far_down(time(nullptr), 0);
    poll_at += std::chrono::seconds(1);
  }
}

}  // namespace deep_frames
