// Small guards that keep the agent's work from showing in the program's state.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstdint>

#include "agent/processor.h"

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

template <typename T>
long as_argument(T* pointer) {
  return reinterpret_cast<long>(pointer);
}

void nap(uint64_t nanoseconds);

// For a thread or child with descriptors of its own. It uses raw system calls alone.
void close_from(int first);

}  // namespace coldtrace::agent
