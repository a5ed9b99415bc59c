#include "collector/host/stall_probe.h"

#include <asm/perf_regs.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <algorithm>

namespace coldtrace {
namespace {

constexpr size_t kStackBytes = 16384;
constexpr uint64_t kRegisters = 1U << PERF_REG_X86_BP | 1U << PERF_REG_X86_SP | 1U << PERF_REG_X86_IP;

bool is_any(int64_t number, std::initializer_list<int64_t> numbers) {
  return std::ranges::find(numbers, number) != numbers.end();
}

Wait wait_of_call(const std::vector<std::string_view>& words) {
  const int64_t number = number_in(words[0]);
  if (is_any(number, {SYS_nanosleep, SYS_clock_nanosleep})) return Wait::Timer;
  if (is_any(number, {SYS_wait4, SYS_waitid, SYS_vfork})) return Wait::Child;
  if (is_any(number, {SYS_flock, SYS_fcntl})) return Wait::Lock;
  if (is_any(number, {SYS_write, SYS_writev, SYS_pwrite64, SYS_sendto, SYS_sendmsg})) return Wait::Output;
  if (is_any(number, {SYS_select, SYS_pselect6}) && number_in(words[1], 16) == 0) return Wait::Timer;
  if (is_any(number, {SYS_read, SYS_readv, SYS_recvfrom, SYS_recvmsg, SYS_accept, SYS_accept4, SYS_poll,
                      SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_wait, SYS_epoll_pwait}))
    return Wait::Input;
  if (number != SYS_futex) return Wait::Unknown;
  // A contended mutex of the C library is a plain wait on the value 2.
  constexpr int64_t kOperation = 0x7f;
  return (number_in(words[2], 16) & kOperation) == 0 && number_in(words[3], 16) == 2 ? Wait::Lock
                                                                                     : Wait::Signal;
}

}  // namespace

Wait wait_of(std::string_view system_call, std::string_view kernel_function, char state) {
  const auto in = [&](std::string_view part) { return kernel_function.find(part) != std::string_view::npos; };
  if (kernel_function == "do_wait" || in("vfork") || in("kernel_clone")) return Wait::Child;
  // The GPU driver's locks make a thread uninterruptible too.
  if (state == 'D')
    return in("rwlock") || in("semaphore") || in("mutex") || in("rwsem") ? Wait::Lock : Wait::Disk;
  if (const auto words = split(system_call); words.size() > 4) return wait_of_call(words);
  if (in("nanosleep")) return Wait::Timer;
  if (in("futex")) return Wait::Signal;
  if (in("lock")) return Wait::Lock;
  if (in("pipe_write") || in("alloc_send") || in("wait_memory")) return Wait::Output;
  if (in("poll") || in("select") || in("read") || in("wait_data") || in("accept")) return Wait::Input;
  return Wait::Unknown;
}

bool StallProbe::is_due(Nanos last_call_at, Nanos now) {
  constexpr Nanos kRound = 500 * kMillisecond;
  constexpr int kMostGaps = 16;
  if (now > round_start_ + kRound) {
    if (gaps_in_round_ < kMostGaps / 4) shortest_gap_ = std::max(shortest_gap_ / 2, kMillisecond);
    round_start_ = now;
    gaps_in_round_ = 0;
  }
  if (std::exchange(gap_start_, last_call_at) != last_call_at) next_look_ = 0;
  if (now < std::max(next_look_, last_call_at + shortest_gap_)) return false;
  if (next_look_ == 0 && ++gaps_in_round_ % kMostGaps == 0) shortest_gap_ *= 2;
  next_look_ = now + (now - last_call_at);
  return true;
}

std::optional<Snapshot> StallProbe::peek(char state) const {
  Snapshot snapshot{thread_, monotonic_now()};
  const std::string call = read_text(folder_ + "/syscall");
  if (call.starts_with("running")) return std::nullopt;
  snapshot.wait = wait_of(call, read_text(folder_ + "/wchan"), state);
  const std::vector<std::string_view> words = split(call);
  if (words.size() < 3) return snapshot;

  const int64_t stack_pointer = number_in(words[words.size() - 2], 16);
  snapshot.stack.resize(kStackBytes / sizeof(uint64_t));
  const iovec to{snapshot.stack.data(), kStackBytes};
  const iovec from{reinterpret_cast<void*>(stack_pointer), kStackBytes};
  snapshot.stack.resize(std::max<ssize_t>(process_vm_readv(task_, &to, 1, &from, 1, 0), 0) /
                        sizeof(uint64_t));
  if (read_text(folder_ + "/syscall") != call) return std::nullopt;  // It woke meanwhile.
  snapshot.registers[Snapshot::kStackPointer] = stack_pointer;
  snapshot.registers[Snapshot::kInstruction] = number_in(words.back(), 16);
  return snapshot;
}

void StallProbe::ask_for_sample(const PerfRing& ring) {
  if (asked_at_ != 0 || !ring) return;
  if (!sampler_) {
    perf_event_attr event = software_event(PERF_COUNT_SW_TASK_CLOCK);
    event.disabled = 1;
    event.sample_period = 100 * kMicrosecond;
    event.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event.sample_regs_user = kRegisters;
    event.sample_stack_user = kStackBytes;
    sampler_ = open_event(event, task_, -1);
    ioctl(sampler_.get(), PERF_EVENT_IOC_SET_OUTPUT, ring.descriptor());
  }
  ioctl(sampler_.get(), PERF_EVENT_IOC_REFRESH, 1);  // It turns itself off after one.
  asked_at_ = monotonic_now();
}

Snapshot StallProbe::take_sample(const PerfRecord& record) {
  enum Word { kTime, kCpu, kAbi, kFrame, kStack, kInstruction, kRoom, kData };

  const std::span<const uint64_t> words = record.words;
  Snapshot snapshot{thread_, static_cast<Nanos>(words[kTime])};
  // It is taken only outside the kernel, so a late one is of whatever came after a long system call.
  const bool is_late = snapshot.time > std::exchange(asked_at_, 0) + kMillisecond;
  if (is_late || words.size() <= kData || words[kAbi] != PERF_SAMPLE_REGS_ABI_64) return snapshot;
  snapshot.registers[Snapshot::kFramePointer] = words[kFrame];
  snapshot.registers[Snapshot::kStackPointer] = words[kStack];
  snapshot.registers[Snapshot::kInstruction] = words[kInstruction];
  const auto data = words.subspan(kData, std::min(words.back() / sizeof(uint64_t), words.size() - kData - 1));
  snapshot.stack.assign(data.begin(), data.end());
  return snapshot;
}

}  // namespace coldtrace
