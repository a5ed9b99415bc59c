// Classifies a blocked thread's wait, from the text of its files in /proc.
#pragma once

#include <sys/syscall.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <string_view>

#include "proto/ring.h"

namespace coldtrace {

// Calls that aarch64 never had. There the C library makes their successors.
#ifdef __x86_64__
enum OlderCall : int64_t {
  kSelect = SYS_select,
  kPoll = SYS_poll,
  kEpollWait = SYS_epoll_wait,
  kVfork = SYS_vfork
};
#else
enum OlderCall : int64_t { kSelect = INT64_MIN, kPoll, kEpollWait, kVfork = SYS_clone };
#endif

struct WaitKind {
  ring::Wait wait = ring::Wait::None;
  ring::WaitTarget target = ring::WaitTarget::Unknown;
  bool operator==(const WaitKind&) const = default;
};

struct SystemCall {
  int64_t number = -1;  // for a thread that is blocked outside any, as in a page fault
  std::array<uint64_t, 6> arguments{};
  uint64_t stack_pointer = 0;
  uint64_t instruction = 0;

  bool is_any(std::initializer_list<int64_t> numbers) const {
    return std::ranges::find(numbers, number) != numbers.end();
  }
  bool is_select() const { return is_any({kSelect, SYS_pselect6}); }
  bool is_poll() const { return is_any({kPoll, SYS_ppoll}); }
  bool is_epoll() const { return is_any({kEpollWait, SYS_epoll_pwait}); }
};

// From a task's `syscall` file. Empty if the task is running.
inline std::optional<SystemCall> parse_system_call(std::string_view text) {
  SystemCall call;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, call.number).ec != std::errc{}) return std::nullopt;
  size_t count = 0;
  for (size_t at = text.find("0x"); at != std::string_view::npos; at = text.find("0x", at + 2), ++count) {
    call.stack_pointer = call.instruction;  // They are the last two.
    std::from_chars(text.data() + at + 2, end, call.instruction, 16);
    if (count < call.arguments.size()) call.arguments[count] = call.instruction;
  }
  return call;
}

// Input and Output have no target yet: that depends on the descriptor.
inline WaitKind wait_in_call(const SystemCall& call) {
  using ring::Wait;
  using Target = ring::WaitTarget;
  // That is how the C library waits for a signal on aarch64: with no descriptor and no timeout.
  if (call.number == SYS_ppoll && call.arguments[1] == 0 && call.arguments[2] == 0) return {Wait::Signal};
  if (call.is_any({SYS_nanosleep, SYS_clock_nanosleep}) || (call.is_select() && call.arguments[0] == 0) ||
      (call.is_poll() && call.arguments[1] == 0))
    return {Wait::Timer, Target::Timer};
  if (call.is_any({SYS_wait4, SYS_waitid, kVfork})) return {Wait::Child, Target::Child};
  if (call.is_any({SYS_flock, SYS_fcntl})) return {Wait::Lock, Target::Lock};
  if (call.is_any({SYS_fsync, SYS_fdatasync, SYS_sync, SYS_syncfs, SYS_msync}))
    return {Wait::Disk, Target::Disk};
  if (call.is_any({SYS_write, SYS_writev, SYS_pwrite64, SYS_sendto, SYS_sendmsg, SYS_connect}))
    return {Wait::Output};
  if (call.is_any({SYS_read, SYS_readv, SYS_pread64, SYS_recvfrom, SYS_recvmsg, SYS_accept, SYS_accept4}) ||
      call.is_select() || call.is_poll() || call.is_epoll())
    return {Wait::Input};
  if (call.number != SYS_futex) return {Wait::Unknown};
  // A contended mutex of the C library is a plain wait on the value 2.
  constexpr uint64_t kOperation = 0x7f;
  const bool is_mutex = (call.arguments[1] & kOperation) == 0 && call.arguments[2] == 2;
  return is_mutex ? WaitKind{Wait::Lock, Target::Lock} : WaitKind{Wait::Signal, Target::Condition};
}

// From a task's `wchan` file, which may be empty, and its state.
inline WaitKind wait_in_kernel_function(std::string_view function, char state) {
  using ring::Wait;
  using Target = ring::WaitTarget;
  const auto in = [&](std::string_view part) { return function.find(part) != std::string_view::npos; };
  if (function == "do_wait" || in("vfork") || in("kernel_clone")) return {Wait::Child, Target::Child};
  // The GPU driver's locks make a thread uninterruptible too.
  if (state == 'D') {
    const bool is_lock = in("rwlock") || in("semaphore") || in("mutex") || in("rwsem");
    return is_lock ? WaitKind{Wait::Lock, Target::Lock} : WaitKind{Wait::Disk, Target::Disk};
  }
  if (in("nanosleep")) return {Wait::Timer, Target::Timer};
  if (in("futex")) return {Wait::Signal};
  if (in("lock")) return {Wait::Lock, Target::Lock};
  if (in("pipe_write")) return {Wait::Output, Target::Pipe};
  if (in("pipe_read")) return {Wait::Input, Target::Pipe};
  if (in("alloc_send") || in("wait_memory")) return {Wait::Output, Target::Socket};
  if (in("unix_stream") || in("wait_data") || in("accept")) return {Wait::Input, Target::Socket};
  return {in("poll") || in("select") || in("read") ? Wait::Input : Wait::Unknown};
}

}  // namespace coldtrace
