#include "collector/attach/x86_64/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "collector/attach/x86_64/borrowed_thread.h"
#include "collector/events/base_name.h"
#include "collector/host/unwinder.h"

namespace coldtrace {
namespace {

constexpr size_t kDeepestStack = 512U << 10;

// Neither the allocator nor the loader of glibc sleeps in these. Their locks use another futex operation.
bool is_plain_wait(int64_t call, uint64_t second_argument) {
  constexpr std::array<int64_t, 17> kWaits = {
      SYS_poll,   SYS_ppoll,   SYS_select,   SYS_pselect6, SYS_epoll_wait,     SYS_epoll_pwait,
      SYS_accept, SYS_accept4, SYS_recvfrom, SYS_recvmsg,  SYS_nanosleep,      SYS_clock_nanosleep,
      SYS_pause,  SYS_wait4,   SYS_waitid,   SYS_read,     SYS_rt_sigtimedwait};
  return call == SYS_futex ? (second_argument & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET
                           : std::ranges::find(kWaits, call) != kWaits.end();
}

bool was_asleep_in_wait(const user_regs_struct& registers) {
  // Only a timed wait goes on in this call, after an earlier interruption.
  const bool is_resumed = registers.orig_rax == SYS_restart_syscall;
  return asks_for_restart(registers) &&
         (is_resumed || is_plain_wait(static_cast<int64_t>(registers.orig_rax), registers.rsi));
}

bool is_loader_or_allocator(const NativeFrame& frame) {
  const std::string name = base_name(frame.binary);
  return name.starts_with("ld-") || name.find("alloc") != std::string::npos ||
         name.find("san.so") != std::string::npos;
}

// The driver's own threads come first, since holding one up delays no step, and running threads last.
std::vector<int> candidates(const LiveProcess& process, bool also_running) {
  std::vector<std::pair<int, int>> ranked;
  for (const int thread : numbered_entries(process.path("task"))) {
    const std::optional<TaskStat> stat =
        parse_stat(read_text(process.path("task/" + std::to_string(thread) + "/stat")));
    if (stat && stat->state == 'S') ranked.emplace_back(stat->name.starts_with("cuda") ? 0 : 1, thread);
    if (stat && stat->state == 'R' && also_running) ranked.emplace_back(2, thread);
  }
  std::ranges::sort(ranked);
  std::vector<int> threads(ranked.size());
  std::ranges::transform(ranked, threads.begin(), &std::pair<int, int>::second);
  return threads;
}

class Judge {
 public:
  Judge(const LiveProcess& process, const RemoteMemory& memory)
      : memory_(memory), mappings_(process.mappings()), unwinder_(process.pid()) {
    unwinder_.read_binaries();
  }

  bool is_safe(const user_regs_struct& at) {
    const Mapping* code = mapping_of(at.rip);
    const Mapping* stack = mapping_of(at.rsp);
    if (code == nullptr || stack == nullptr || at.rsp - stack->begin < BorrowedThread::kStackNeeded)
      return false;
    if (!was_asleep_in_wait(at) && !code->is_library("libcuda.so")) return false;

    // A constructor may sleep under the loader's lock, and a signal handler under any.
    Snapshot snapshot = snapshot_of(at);
    const std::string bytes = memory_.read(at.rsp, std::min<size_t>(stack->end - at.rsp, kDeepestStack));
    snapshot.stack.resize(bytes.size() / sizeof(uint64_t));
    std::memcpy(snapshot.stack.data(), bytes.data(), snapshot.stack.size() * sizeof(uint64_t));
    const std::vector<NativeFrame> frames = unwinder_.unwind_whole(snapshot);
    return !frames.empty() && std::ranges::none_of(frames, is_loader_or_allocator);
  }

 private:
  const Mapping* mapping_of(uint64_t address) const {
    const auto found =
        std::ranges::find_if(mappings_, [address](const Mapping& one) { return one.holds(address); });
    return found != mappings_.end() ? &*found : nullptr;
  }

  const RemoteMemory& memory_;
  std::vector<Mapping> mappings_;
  Unwinder unwinder_;
};

}  // namespace

std::unique_ptr<Tracee> halt_at_safe_point(const LiveProcess& process, const RemoteMemory& memory,
                                           Nanos deadline) {
  constexpr int kRoundsPerMap = 100;
  std::optional<Judge> judge;
  for (int round = 0; monotonic_now() < deadline; ++round) {
    if (!judge || round % kRoundsPerMap == 0) judge.emplace(process, memory);
    for (const int thread : candidates(process, round > 0)) {
      const int error = Tracee::seize(thread);
      // A thread that is ending is refused too.
      if (error != 0 && error != ESRCH && thread == process.pid()) {
        throw std::runtime_error(std::string("ptrace was refused (") + std::strerror(error) +
                                 "); allow it in the sandbox (Docker: --cap-add SYS_PTRACE)");
      }
      if (error != 0) continue;
      auto tracee = std::make_unique<Tracee>(thread);
      if (tracee->halt(monotonic_now() + kSecond) && judge->is_safe(tracee->registers())) return tracee;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return nullptr;
}

}  // namespace coldtrace
