#pragma once

#include <cstdint>
#include <ctime>

namespace coldtrace::agent {

inline constexpr uint64_t kMicrosecond = 1000;
inline constexpr uint64_t kMillisecond = 1000 * kMicrosecond;
inline constexpr uint64_t kSecond = 1000 * kMillisecond;

inline uint64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<uint64_t>(time.tv_sec) * kSecond + static_cast<uint64_t>(time.tv_nsec);
}

struct ClockPair {
  uint64_t ours = 0;
  uint64_t theirs = 0;
  uint64_t doubt = UINT64_MAX;  // in nanoseconds
};

// One moment on two clocks: the best of a few tries, since any may be interrupted.
template <typename ReadTheirs>
ClockPair pair_clocks(ReadTheirs read_theirs) {
  ClockPair best;
  for (int attempt = 0; attempt < 4; ++attempt) {
    const uint64_t before = now();
    const uint64_t theirs = read_theirs();
    if (const uint64_t width = now() - before; width < best.doubt) best = {before + width / 2, theirs, width};
  }
  return best;
}

}  // namespace coldtrace::agent
