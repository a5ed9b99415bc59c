// Small guards that keep the agent's work from showing in the program's state.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstdint>

namespace coldtrace::agent {

// CLOSE_RANGE_UNSHARE, which older kernel headers lack.
inline constexpr unsigned kCloseRangeUnshare = 2;

class KeepErrno {
 public:
  KeepErrno() = default;
  KeepErrno(const KeepErrno&) = delete;
  KeepErrno& operator=(const KeepErrno&) = delete;
  ~KeepErrno() { errno = saved_; }

 private:
  int saved_ = errno;
};

// Holds off signals and cancellation. Threads started meanwhile inherit the mask, so they never take
// a signal meant for the program.
class SignalBlocker {
 public:
  SignalBlocker();
  SignalBlocker(const SignalBlocker&) = delete;
  SignalBlocker& operator=(const SignalBlocker&) = delete;
  ~SignalBlocker();

  const sigset_t& earlier_mask() const { return mask_; }

 private:
  sigset_t mask_{};
  int cancel_state_ = 0;
};

// A system call that leaves errno alone and is no cancellation point. Returns -errno on failure.
inline long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0) {
  long result = 0;
  asm volatile("mov %5, %%r10\n\tsyscall"
               : "=a"(result)
               : "a"(number), "D"(a), "S"(b), "d"(c), "r"(d)
               : "rcx", "r10", "r11", "memory");
  return result;
}

template <typename T>
long as_argument(T* pointer) {
  return reinterpret_cast<long>(pointer);
}

void nap(uint64_t nanoseconds);

// For a thread or child with descriptors of its own. It uses raw system calls alone.
void close_from(int first);

}  // namespace coldtrace::agent
