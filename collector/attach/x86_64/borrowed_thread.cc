#include "collector/attach/x86_64/borrowed_thread.h"

#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <stdexcept>

#include "collector/host/system.h"

namespace coldtrace {
namespace {

constexpr uint64_t kRedZone = 128;
constexpr uint64_t kNoSystemCall = UINT64_MAX;
constexpr size_t kLegacyAreaBytes = 512;
constexpr size_t kSmallestXsaveBytes = 576;

// The extended state as sigreturn wants it: no longer than what is in use, and marked at both ends.
std::string for_sigreturn(std::string area) {
  uint64_t in_use = 0;
  std::memcpy(&in_use, area.data() + kLegacyAreaBytes, sizeof in_use);
  uint32_t size = kSmallestXsaveBytes;
  for (unsigned feature = 2; feature < 63; ++feature) {
    std::array<unsigned, 4> answer{};
    if ((in_use >> feature & 1) == 0) continue;
    __cpuid_count(0xd, feature, answer[0], answer[1], answer[2], answer[3]);
    size = std::max(size, answer[0] + answer[1]);
  }
  const _fpx_sw_bytes marks{FP_XSTATE_MAGIC1, size + 4, in_use | 3, size};
  const uint32_t end_mark = FP_XSTATE_MAGIC2;
  area.resize(size + sizeof end_mark);
  std::memcpy(area.data() + kLegacyAreaBytes - sizeof marks, &marks, sizeof marks);
  std::memcpy(area.data() + size, &end_mark, sizeof end_mark);
  return area;
}

ucontext_t signal_context(const Tracee::State& state, uint64_t extended_at) {
  user_regs_struct from = state.registers;
  // The kernel does no restart after sigreturn, so the call is made anew.
  if (from.orig_rax != kNoSystemCall && asks_for_restart(from)) {
    from.rax = from.orig_rax;
    from.rip -= 2;
  }
  constexpr int kIgnoredForBeingInvalid = 0x7f;  // or it would replace the thread's signal stack
  ucontext_t context{.uc_stack = {.ss_flags = kIgnoredForBeingInvalid}};
  const std::array<uint64_t, REG_CSGSFS + 1> in_order = {from.r8,
                                                         from.r9,
                                                         from.r10,
                                                         from.r11,
                                                         from.r12,
                                                         from.r13,
                                                         from.r14,
                                                         from.r15,
                                                         from.rdi,
                                                         from.rsi,
                                                         from.rbp,
                                                         from.rbx,
                                                         from.rdx,
                                                         from.rax,
                                                         from.rcx,
                                                         from.rsp,
                                                         from.rip,
                                                         from.eflags,
                                                         from.cs | from.ss << 48};
  std::ranges::copy(in_order, context.uc_mcontext.gregs);
  context.uc_mcontext.fpregs = reinterpret_cast<fpregset_t>(extended_at);
  std::memcpy(&context.uc_sigmask, &state.blocked_signals, sizeof state.blocked_signals);
  return context;
}

}  // namespace

BorrowedThread::BorrowedThread(Tracee& thread, const RemoteMemory& memory, const RemoteLibc& libc)
    : thread_(thread), memory_(memory), libc_(libc), saved_(thread.state()) {
  if (saved_.extended.size() < kSmallestXsaveBytes)
    throw std::runtime_error(
        "this kernel does not give a thread's whole state; restart the program with the agent");
  const std::string extended = for_sigreturn(saved_.extended);
  scratch_ = (saved_.registers.rsp - kRedZone - PATH_MAX) & ~uint64_t{15};
  const uint64_t extended_at = (scratch_ - extended.size()) & ~uint64_t{63};
  const ucontext_t context = signal_context(saved_, extended_at);
  const uint64_t context_at = (extended_at - sizeof context) & ~uint64_t{15};
  frame_ = context_at - sizeof libc.sigreturn;
  if (!memory.write(extended_at, extended.data(), extended.size()) ||
      !memory.write(context_at, &context, sizeof context) ||
      !memory.write(frame_, &libc.sigreturn, sizeof libc.sigreturn))
    throw std::runtime_error("its memory cannot be written; restart the program with the agent");
  saved_errno_ = memory.read<int>(saved_.registers.fs_base + libc.errno_offset);
}

BorrowedThread::~BorrowedThread() {
  if (is_in_call_) return;
  if (libc_.errno_offset != 0)
    memory_.write(saved_.registers.fs_base + libc_.errno_offset, &saved_errno_, sizeof saved_errno_);
  thread_.restore(saved_);
}

uint64_t BorrowedThread::put(std::string_view bytes) const {
  const std::string text(bytes.substr(0, PATH_MAX - 1));
  memory_.write(scratch_, text.c_str(), text.size() + 1);
  return scratch_;
}

void BorrowedThread::aim_at(uint64_t function, Arguments arguments) {
  constexpr uint64_t kBackwardsFlag = 1U << 10;
  constexpr uint64_t kGlibcsOwnSignals = 3ULL << 31;
  user_regs_struct registers = saved_.registers;
  registers.rip = function;
  registers.rsp = frame_;
  registers.rdi = arguments[0];
  registers.rsi = arguments[1];
  registers.rdx = arguments[2];
  registers.rcx = arguments[3];
  registers.rax = 0;
  registers.orig_rax = kNoSystemCall;
  registers.eflags &= ~kBackwardsFlag;
  is_in_call_ = true;
  thread_.set_registers(registers);
  thread_.set_blocked_signals(~kGlibcsOwnSignals);
}

bool BorrowedThread::call(uint64_t function, Arguments arguments, Nanos deadline) {
  aim_at(function, arguments);
  const auto has_returned = [this](const user_regs_struct& now) {
    return now.orig_rax == SYS_rt_sigreturn && now.rsp == frame_ + sizeof libc_.sigreturn;
  };
  if (!thread_.run_until(has_returned, deadline)) return false;
  // A real sigreturn would make the kernel forget how long an interrupted sleep had left. This swaps it
  // for a harmless call, and leaves the thread about to try again.
  user_regs_struct registers = thread_.registers();
  registers.orig_rax = SYS_getpid;
  registers.rip = libc_.sigreturn;
  thread_.set_registers(registers);
  is_in_call_ = !thread_.halt(std::max(deadline, monotonic_now() + kSecond));
  return !is_in_call_;
}

uint64_t BorrowedThread::call_for_result(uint64_t function, Nanos deadline) {
  aim_at(function, {});
  is_in_call_ = !thread_.step_until(libc_.sigreturn, deadline);
  return is_in_call_ ? 0 : thread_.registers().rax;
}

}  // namespace coldtrace
