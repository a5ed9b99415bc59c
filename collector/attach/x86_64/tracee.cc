#include "collector/attach/x86_64/tracee.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include <thread>

#include "collector/host/system.h"

namespace coldtrace {

int Tracee::seize(int thread) {
  return ptrace(PTRACE_SEIZE, thread, 0, PTRACE_O_TRACESYSGOOD) == 0 ? 0 : errno;
}

Tracee::~Tracee() {
  if (is_stopped_ || halt(monotonic_now() + kSecond)) ptrace(PTRACE_DETACH, thread_, 0, pending_signal_);
}

Tracee::Stop Tracee::await_stop(Nanos deadline) {
  int status = 0;
  for (pid_t found = 0; found != thread_; found = waitpid(thread_, &status, __WALL | WNOHANG)) {
    if (found < 0 || monotonic_now() > deadline) return Stop::Never;
    std::this_thread::sleep_for(std::chrono::microseconds(5));
  }
  if (!WIFSTOPPED(status)) return Stop::Never;
  is_stopped_ = true;
  const int event = status >> 16;
  if (unsigned long thread = 0;
      event == PTRACE_EVENT_CLONE && ptrace(PTRACE_GETEVENTMSG, thread_, 0, &thread) == 0)
    new_thread_ = static_cast<int>(thread);
  if (event != 0) return event == PTRACE_EVENT_STOP ? Stop::Halted : Stop::Other;
  if (WSTOPSIG(status) == (SIGTRAP | 0x80)) return Stop::SystemCall;
  pending_signal_ = WSTOPSIG(status);
  return Stop::Signal;
}

void Tracee::resume(int request) {
  ptrace(static_cast<__ptrace_request>(request), thread_, 0, std::exchange(pending_signal_, 0));
  is_stopped_ = false;
}

bool Tracee::halt(Nanos deadline) {
  // Any other stop takes the request with it.
  while (ptrace(PTRACE_INTERRUPT, thread_, 0, 0) == 0) {
    if (is_stopped_) resume(PTRACE_CONT);
    const Stop stop = await_stop(deadline);
    if (stop == Stop::Never) break;
    if (stop != Stop::Halted) continue;
    restart_interrupted_call();
    return true;
  }
  return false;
}

// Some calls, such as epoll_wait, fail with EINTR at any stop. This makes them do so only for a handler.
void Tracee::restart_interrupted_call() const {
  constexpr int kRestartUnlessHandled = 514;
  user_regs_struct now = registers();
  const auto call = static_cast<int64_t>(now.orig_rax);
  if (call < 0 || static_cast<int64_t>(now.rax) != -EINTR || call == SYS_close) return;
  now.rax = -kRestartUnlessHandled;
  set_registers(now);
}

bool Tracee::await_first_stop(Nanos deadline) { return await_stop(deadline) != Stop::Never; }

bool Tracee::run_until(const std::function<bool(const user_regs_struct&)>& is_there, Nanos deadline) {
  for (Stop stop = Stop::Other; stop != Stop::Never;) {
    resume(PTRACE_SYSCALL);
    stop = await_stop(deadline);
    if (stop == Stop::SystemCall && is_there(registers())) return true;
  }
  return false;
}

bool Tracee::step_until(uint64_t address, Nanos deadline) {
  while (registers().rip != address) {
    if (monotonic_now() > deadline) return false;
    resume(PTRACE_SINGLESTEP);
    // No deadline: the trap that ends the step must not be left to the program.
    if (await_stop(kLatestTime) == Stop::Never) return false;
    if (pending_signal_ == SIGTRAP) pending_signal_ = 0;
  }
  return true;
}

void Tracee::follow_new_threads(bool on) const {
  ptrace(PTRACE_SETOPTIONS, thread_, 0, PTRACE_O_TRACESYSGOOD | (on ? PTRACE_O_TRACECLONE : 0));
}

user_regs_struct Tracee::registers() const {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, thread_, 0, &registers);
  return registers;
}

void Tracee::set_registers(const user_regs_struct& registers) const {
  ptrace(PTRACE_SETREGS, thread_, 0, &registers);
}

void Tracee::set_blocked_signals(uint64_t mask) const {
  ptrace(PTRACE_SETSIGMASK, thread_, sizeof mask, &mask);
}

Tracee::State Tracee::state() const {
  State state{registers(), std::string(16384, '\0'), 0};
  iovec extended{state.extended.data(), state.extended.size()};
  const bool whole =
      ptrace(PTRACE_GETREGSET, thread_, NT_X86_XSTATE, &extended) == 0 &&
      ptrace(PTRACE_GETSIGMASK, thread_, sizeof state.blocked_signals, &state.blocked_signals) == 0;
  state.extended.resize(whole ? extended.iov_len : 0);
  return state;
}

void Tracee::restore(State state) const {
  iovec extended{state.extended.data(), state.extended.size()};
  ptrace(PTRACE_SETREGSET, thread_, NT_X86_XSTATE, &extended);
  set_blocked_signals(state.blocked_signals);
  set_registers(state.registers);
}

}  // namespace coldtrace
