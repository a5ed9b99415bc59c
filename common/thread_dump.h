// What a thread dump says, whether the agent takes it or `attach` does from outside.
#pragma once

#include <linux/futex.h>

#include <utility>

#include "common/wait_kind.h"

namespace coldtrace::dump {

enum ProcessFlag : uint8_t {
  kDoesIo = 1,
  kHasBusyChild = 2,
  kWasStopped = 4,
  kIsSustained = 8,  // That activity was there at the look before too, as a monitoring thread's is not.

};

enum ThreadFlag : uint8_t {
  kUsesGpu = 1,
  kIsBusy = 2,
  kTransfers = 4,             // It waits on a socket, and keeps being woken.
  kWaitsAcrossProcesses = 8,  // on a futex in shared memory
  kCallsGpu = 16,             // since the last look; only for a look from outside, which sees no calls
  kWakes = 32,                // It has run since the first look of this pause, however briefly.
};

// `flags` are those of one look.
inline uint8_t with_sustained(uint8_t flags, bool& was_active) {
  const bool is_active = (flags & (kDoesIo | kHasBusyChild)) != 0;
  return flags | (std::exchange(was_active, is_active) && is_active ? kIsSustained : 0);
}

// Each of these takes an amount, and the nanoseconds in which it came about.

// A thread that only wakes to look at something uses far less.
inline bool is_busy(uint64_t cpu_time, uint64_t time) { return 10 * cpu_time >= time; }
// About 32 kB a second. Heartbeats and lines of a log stay below that.
inline bool is_io(uint64_t bytes, uint64_t time) { return bytes >= time >> 15; }
// The kernel does not count the bytes of send and recv.
inline bool is_transfer(WaitKind kind, uint64_t cpu_time, uint64_t time) {
  return kind.target == ring::WaitTarget::Socket && 200 * cpu_time >= time;
}

// From a task's `io` file: what it read and wrote, by calls or through mappings.
inline uint64_t bytes_moved(std::string_view text) {
  uint64_t total = 0;
  for (const std::string_view label : {"rchar: ", "wchar: ", "\nread_bytes: ", "\nwrite_bytes: "}) {
    uint64_t bytes = 0;
    if (const size_t at = text.find(label); at != std::string_view::npos)
      std::from_chars(text.data() + at + label.size(), text.data() + text.size(), bytes);
    total += bytes;
  }
  return total;
}

inline bool is_shared_futex(const SystemCall& call) {
  return call.number == SYS_futex && (call.arguments[1] & FUTEX_PRIVATE_FLAG) == 0;
}

// The thread that owns the mutex, or that is being joined. Any number may come back, so hold it against the
// process's threads. `read_word` reads 32 bits of its memory.
inline uint32_t holder_of(const SystemCall& call, auto read_word) {
  constexpr uint64_t kOwnerInMutex = 8;
  if (call.number != SYS_futex) return 0;
  if (wait_in_call(call).wait == ring::Wait::Lock) return read_word(call.arguments[0] + kOwnerInMutex);
  // A join waits for the kernel to clear the word that holds the thread's id.
  return is_shared_futex(call) ? static_cast<uint32_t>(call.arguments[2]) : 0;
}

}  // namespace coldtrace::dump
