#include "collector/attach/injection.h"

#include <dlfcn.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>
#include <future>

#include "collector/attach/agent_file.h"
#include "collector/attach/x86_64/borrowed_thread.h"
#include "collector/attach/x86_64/safe_point.h"
#include "collector/host/system.h"
#include "proto/control.h"

namespace coldtrace {
namespace {

constexpr Nanos kSafePointTimeout = 5 * kSecond;
constexpr Nanos kCallTimeout = 20 * kSecond;
// How long the new thread sleeps before it ends by itself, if we do not get to use it.
constexpr uint64_t kHelperSeconds = 5;

constexpr const char* kOtherWay = "restart the program with the agent";

class Injection {
 public:
  Injection(const LiveProcess& process, const RemoteMemory& memory, const RemoteLibc& libc)
      : process_(process), memory_(memory), libc_(libc) {}

  void run(const std::string& library) {
    const AgentFile file(process_, library);
    Tracee helper(start_helper());
    const auto is_asleep = [](const user_regs_struct& now) {
      return now.orig_rax == SYS_clock_nanosleep || now.orig_rax == SYS_nanosleep;
    };
    if (!helper.await_first_stop(deadline()) || !helper.run_until(is_asleep, deadline())) fail_stuck();
    // Its sleep is swapped for a call that returns 0 too, so that it ends when we let go.
    user_regs_struct registers = helper.registers();
    registers.orig_rax = SYS_sched_yield;
    helper.set_registers(registers);
    helper.follow_new_threads(false);
    if (!helper.halt(deadline())) fail_stuck();

    BorrowedThread thread(helper, memory_, libc_);
    if (!thread.call(libc_.pthread_detach, {registers.fs_base}, deadline())) fail_stuck();
    start_agent(thread, load(thread, file.path()));
  }

 private:
  static Nanos deadline() { return monotonic_now() + kCallTimeout; }

  [[noreturn]] static void fail_stuck() {
    throw std::runtime_error("it ended, or kept a lock of the allocator or the loader for 20 s; try again");
  }

  int start_helper() {
    const std::unique_ptr<Tracee> lender =
        halt_at_safe_point(process_, memory_, monotonic_now() + kSafePointTimeout);
    if (lender == nullptr) {
      throw std::runtime_error(
          std::string("no thread came to a safe point in 5 s, so it was left as it was; try again, or ") +
          kOtherWay);
    }
    BorrowedThread thread(*lender, memory_, libc_);
    lender->follow_new_threads(true);
    if (!thread.call(libc_.pthread_create, {thread.put(""), 0, libc_.sleep, kHelperSeconds}, deadline()))
      fail_stuck();
    if (const std::optional<int> helper = lender->new_thread()) return *helper;
    throw std::runtime_error("it can start no more threads; raise its limits with prlimit");
  }

  // Returns the address of the agent's entry.
  uint64_t load(BorrowedThread& thread, const std::string& path) {
    if (!thread.call(libc_.dlopen, {thread.put(path), RTLD_NOW | RTLD_LOCAL}, deadline())) fail_stuck();
    // The map is read in pieces, and misses lines if it changes in between.
    for (int attempt = 0; attempt < 5; ++attempt) {
      for (const Mapping& mapping : process_.mappings()) {
        if (mapping.offset != 0 || !mapping.is_library("libcoldtrace.so")) continue;
        if (const std::optional<uint64_t> entry = memory_.find_export(mapping.begin, control::kInjectedEntry))
          return *entry;
      }
    }
    const std::string why = memory_.read_text(thread.call_for_result(libc_.dlerror, deadline()), 512);
    throw std::runtime_error("it could not load the agent (" +
                             (why.empty() ? "it has another release" : why) +
                             "); use a build of coldtrace that runs where the program does");
  }

  void start_agent(BorrowedThread& thread, uint64_t entry) {
    const uint64_t outcome_at = thread.put("");
    if (!thread.call(entry, {outcome_at}, deadline())) fail_stuck();
    const auto outcome = memory_.read<control::Outcome>(outcome_at);
    if (outcome == control::Outcome::NoCuda)
      throw std::runtime_error("it has not started CUDA; attach once it has");
    if (outcome != control::Outcome::Done)
      throw std::runtime_error("the agent could not start there; the program's stderr says why");
  }

  const LiveProcess& process_;
  const RemoteMemory& memory_;
  const RemoteLibc& libc_;
};

}  // namespace

std::string obstacle_to_injection(const LiveProcess& process) {
  if (process.status("State:").at(0) == "Z") return std::string("its main thread has ended; ") + kOtherWay;
  const RemoteMemory memory(process);
  if (!memory) return explain_ptrace_refusal(process);
  if (const int64_t tracer = process.status_number("TracerPid:"); tracer != 0)
    return "pid " + std::to_string(tracer) + " is tracing it already; detach that debugger first";
  if (process.status("State:").at(0) == "T") return "it is stopped; let it go on with kill -CONT";
  if (process.status_number("Seccomp:") == 1)
    return "strict seccomp forbids all that the agent does; run it without";
  const std::vector<std::string> features = process.status("x86_Thread_features:");
  if (std::ranges::find(features, "shstk") != features.end())
    return std::string("its shadow stack forbids calls from outside; ") + kOtherWay;
  if (!RemoteLibc::find(process.mappings(), memory))
    return "it does not run on a shared glibc, which the agent needs; link it with one";
  if (!process.has_library("libcuda.so")) return "it does not use CUDA; find the right pid with nvidia-smi";
  return {};
}

void inject(const LiveProcess& process, const std::string& library) {
  try {
    if (const std::string obstacle = obstacle_to_injection(process); !obstacle.empty())
      throw std::runtime_error(obstacle);
    const RemoteMemory memory(process);
    const std::optional<RemoteLibc> libc = RemoteLibc::find(process.mappings(), memory);
    if (!libc) throw std::runtime_error("it has ended");
    // When this thread ends, the kernel lets go of any thread that would not stop for us.
    std::async(std::launch::async, [&] { Injection(process, memory, *libc).run(library); }).get();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot inject into " + process.label() + ": " + error.what());
  }
}

}  // namespace coldtrace
