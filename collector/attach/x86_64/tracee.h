#pragma once

#include <sys/user.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "collector/host/stall_probe.h"

namespace coldtrace {

// True if a system call's result is one of the kernel's codes for making it anew.
inline bool asks_for_restart(const user_regs_struct& registers) {
  const auto result = static_cast<int64_t>(registers.rax);
  return result <= -512 && result >= -516;
}

// Without its stack.
inline Snapshot snapshot_of(const user_regs_struct& at) {
  return {.registers = {at.rax, at.rdx, at.rcx, at.rbx, at.rsi, at.rdi, at.rbp, at.rsp, at.r8, at.r9, at.r10,
                        at.r11, at.r12, at.r13, at.r14, at.r15, at.rip}};
}

// One thread of another process, under ptrace. All of it must be used from one thread.
class Tracee {
 public:
  struct State {
    user_regs_struct registers;
    std::string extended;  // as XSAVE lays it out
    uint64_t blocked_signals;
  };

  // Takes over a thread that this one is tracing.
  explicit Tracee(int thread) : thread_(thread) {}
  Tracee(const Tracee&) = delete;
  Tracee& operator=(const Tracee&) = delete;
  // Lets it go, as it is.
  ~Tracee();

  // Starts tracing a thread without stopping it. Returns 0 or an errno.
  static int seize(int thread);

  // Stops it on its way back to its own code, where an interrupted system call is restarted.
  // This and the other waits return false if the thread has gone or the deadline passed.
  bool halt(Nanos deadline);
  // For a thread that has just been born.
  bool await_first_stop(Nanos deadline);
  // Runs it until a system call's entry or exit satisfies `is_there`.
  bool run_until(const std::function<bool(const user_regs_struct&)>& is_there, Nanos deadline);
  // The same an instruction at a time. If this process were killed meanwhile, that one would die too.
  bool step_until(uint64_t address, Nanos deadline);

  // With this on, a thread that it starts is traced as well.
  void follow_new_threads(bool on) const;
  std::optional<int> new_thread() const { return new_thread_; }

  user_regs_struct registers() const;
  void set_registers(const user_regs_struct& registers) const;
  void set_blocked_signals(uint64_t mask) const;
  State state() const;
  void restore(State state) const;

 private:
  enum class Stop { Halted, SystemCall, Signal, Other, Never };

  Stop await_stop(Nanos deadline);
  void resume(int request);
  void restart_interrupted_call() const;

  int thread_;
  bool is_stopped_ = false;
  int pending_signal_ = 0;
  std::optional<int> new_thread_;
};

}  // namespace coldtrace
