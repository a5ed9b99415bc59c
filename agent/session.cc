#include "agent/session.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "agent/background_thread.h"
#include "agent/clock.h"
#include "agent/cupti/source.h"
#include "agent/driver.h"
#include "agent/environment.h"
#include "agent/late/attachment.h"
#include "agent/lifecycle.h"
#include "agent/link/control_socket.h"
#include "agent/own_threads.h"
#include "agent/plan/turns.h"
#include "agent/python/hooks.h"
#include "agent/recorder/argument_scan.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/stacks.h"
#include "agent/recorder/this_thread.h"
#include "agent/standard_error.h"
#include "agent/timing/stream_rules.h"
#include "agent/wrap/loader.h"
#include "common/settings.h"

namespace coldtrace::agent {
namespace {

using ring::Level;

// How long the agent may delay the program's exit in all, and how much of that may go to device records.
constexpr uint64_t kMaxExitDelay = 1900 * kMillisecond;
constexpr uint64_t kFlushTimeout = 800 * kMillisecond;
constexpr uint64_t kLongestExit = 15 * kSecond;
constexpr uint64_t kStartTimeout = 2 * kSecond;

enum class Stage { Dormant, Starting, Finished };
std::atomic<Stage> stage{Stage::Dormant};
std::atomic<pid_t> traced_pid{0};
std::atomic<bool> has_control_socket{false};
// MPI and hwloc list OpenCL's devices and no more. That must not keep CUPTI out.
enum class First { Cuda, OpenClProbe, OpenCl };
std::atomic<First> first{First::Cuda};
std::atomic<bool> by_wrapper{false};
std::atomic<uint64_t> exit_delay{0};

Level requested_level() {
  const std::string_view name = setting("COLDTRACE_LEVEL");
  if (is_word(name, "off")) return Level::Off;
  if (is_word(name, "light")) return Level::Light;
  if (!name.empty() && !is_word(name, "full")) {
    warn("COLDTRACE_LEVEL=%s is not a level, so using full; set it to full, light or off", name.data());
  }
  return Level::Full;
}

// A child cannot use its parent's CUDA state, and CUPTI hangs if it tries.
void on_fork_in_child() {
  current_level = Level::Off;
  stage = Stage::Finished;
  has_control_socket = false;
}

uint64_t time_left_of(uint64_t allowed_delay) {
  return allowed_delay - std::min<uint64_t>(exit_delay, allowed_delay);
}

void flush_device_records() {
  if (traced_pid != getpid()) return;
  note_exit_began();
  const uint64_t start = now();
  if (!flush_for_exit(time_left_of(kFlushTimeout)))
    define_unavailable("last-device-times", reason("gpu-busy-at-exit"));
  exit_delay += now() - start;
}

// Returns its descriptor, or -1.
int open_region(bool dormant) {
  keep_tables_in_small_pages();
  const int memory = prepare_threads() ? create_region() : -1;
  // Before our other thread can begin a definition, which would hide all later ones until it is finished. A
  // collector names the process by what it can read when it connects.
  if (memory >= 0) describe_environment();
  if (memory < 0 || !start_background_thread(dormant)) {
    warn("not tracing: no shared memory or thread to be had (%s); raise the limits shown by ulimit -a",
         strerror(errno));
    if (memory >= 0) close(memory);
    return -1;
  }
  return memory;
}

void record_driver_start(DriverStart driver_start) {
  static Api init{{"cuInit", ring::CallClass::Init}, true};
  if (const ThisThread thread; thread && driver_start.end != 0) {
    thread->enter(init, nullptr, driver_start.start);
    thread->leave(init, nullptr, kSuccess, 0, driver_start.end);
  } else {
    define_unavailable("driver-start", reason("init-needs-preload"));
  }
}

void start_recording(Level level, DriverStart driver_start, uint64_t began) {
  set_level(Level::Light);
  record_driver_start(driver_start);
  python::install_hooks();
  if (driver_start.end != 0) describe_devices();

  if (level == Level::Light) {
    restate_unavailable(cupti::kSourceName, cupti::kLevelIsLight);
  } else {
    const plan::Hold hold;  // CUPTI must not start in the middle of a driver call.
    cupti::start(driver_start.end != 0 ? cupti::Start::AfterInit : cupti::Start::InsideInit);
  }
  if (driver_start.end == 0 && current_level != Level::Full) {
    define_unavailable("calls", reason("light-needs-preload"));
  }
  if (const ThisThread thread; thread) thread->record_own_cost(began);
}

// Its wrappers record at either level, and CUDA's as at light.
void start_recording_opencl(Level level) {
  set_level(Level::Light);
  shared_region->header.level = level;
  python::install_hooks();
  if (level == Level::Light) restate_unavailable(cupti::kSourceName, cupti::kLevelIsLight);
}

void begin(DriverStart driver_start, Level level) {
  const uint64_t began = driver_start.end != 0 ? driver_start.end : now();
  pthread_atfork(nullptr, nullptr, on_fork_in_child);
  const int memory = open_region(level == Level::Off);
  if (memory < 0) return;
  traced_pid = getpid();
  prepare_stacks();
  prepare_argument_scan();
  find_driver_queries();
  timing::prepare_stream_rules();
  by_wrapper = driver_start.end != 0 || began_with_opencl();
  describe_start(by_wrapper);

  const CollectorLink collector = level != Level::Off ? connect_collector(memory) : CollectorLink{};
  if (collector.worth_recording)
    began_with_opencl() ? start_recording_opencl(level) : start_recording(level, driver_start, began);
  record_early_events();
  // Handlers run last in, first out, so this one runs while the driver and CUPTI are still whole.
  atexit(flush_device_records);

  const uint64_t opening_at = now();
  has_control_socket = open_control_socket(memory, collector);
  if (!has_control_socket && (level == Level::Off || collector.service)) {
    warn(
        "cannot be attached, or find a restarted collector: close_range and unshare are refused, or threads "
        "have run out; use Linux 5.9 or later, and allow close_range in the sandbox");
  }
  close(memory);
  if (collector.connection >= 0) close(collector.connection);
  if (const ThisThread thread; thread && !began_with_opencl()) thread->record_own_cost(opening_at);
}

void begin_once(DriverStart driver_start, Level (*choose_level)()) {
  const KeepErrno keep;
  Stage expected = Stage::Dormant;
  if (stage.compare_exchange_strong(expected, Stage::Starting)) {
    const SignalBlocker blocker;
    note_program_mask(blocker.earlier_mask());
    begin(driver_start, choose_level());
    dlerror();  // Our failed look-ups are not the program's.
    stage = Stage::Finished;
    return;
  }
  const uint64_t deadline = now() + kStartTimeout;
  while (stage == Stage::Starting && now() < deadline) nap(200 * kMicrosecond);
}

}  // namespace

void start_session(DriverStart driver_start) {
  begin_once(driver_start, requested_level);
  static std::atomic<bool> has_joined{false};
  if (!began_with_opencl() || traced_pid != getpid() || has_joined.exchange(true)) return;
  const KeepErrno keep;
  const SignalBlocker blocker;
  find_driver_queries();
  timing::prepare_stream_rules();
  if (First probe = First::OpenClProbe; !first.compare_exchange_strong(probe, First::Cuda)) {
    define_unavailable("cuda-times", reason("opencl-first"));
  } else if (const Level level = requested_level(); level != Level::Off && recording()) {
    start_recording(level, driver_start, driver_start.end != 0 ? driver_start.end : now());
  }
  dlerror();
}

bool start_opencl_session() {
  begin_once({}, [] {
    first = First::OpenClProbe;
    return requested_level();
  });
  if (traced_pid != getpid()) return false;
  define_fact("opencl", "unknown");
  if (!began_with_opencl()) atexit(flush_device_records);
  // Not if `attach` has raised the level: events would be held after it has gone.
  return recording() && requested_level() == Level::Full;
}

void note_opencl_queue() {
  First probe = First::OpenClProbe;
  first.compare_exchange_strong(probe, First::OpenCl);
  if (traced_pid != getpid()) return;
  define_unavailable("opencl-arguments", reason("opencl-hides-addresses"));
}

uint32_t first_opencl_device() { return began_with_opencl() ? 0 : 100; }

bool began_with_opencl() { return first != First::Cuda; }

bool has_wrappers() { return by_wrapper; }

control::Outcome start_injected_session() {
  const auto count_devices =
      reinterpret_cast<decltype(driver.device_count)>(find_in_driver("cuDeviceGetCount"));
  if (int count = 0; count_devices == nullptr || count_devices(&count) != kSuccess)
    return control::Outcome::NoCuda;
  if (stage == Stage::Dormant) disown_stderr();
  begin_once({}, [] { return Level::Off; });
  return has_control_socket ? control::Outcome::Done : control::Outcome::NoRoom;
}

void flush_before_cupti_exits() { atexit(flush_device_records); }

void report_failed_init(int result) {
  static std::atomic<bool> reported{false};
  if (stage != Stage::Dormant || reported.exchange(true) || requested_level() == Level::Off) return;
  if (find_in_driver("cuInit") == nullptr) {
    warn("nothing to trace: there is no NVIDIA driver (%s); install one, or give the container the GPU",
         kDriverLibrary);
  } else {
    warn("nothing to trace: cuInit failed with error %d; check nvidia-smi, then run coldtrace doctor",
         result);
  }
}

void end_session() {
  const KeepErrno keep;
  if (traced_pid != getpid()) return;
  // Untraced, the first thread to exit would have ended the process by now, with its own status.
  static std::atomic<pid_t> first_to_exit{0};
  if (pid_t thread = 0; !first_to_exit.compare_exchange_strong(thread, gettid()) && thread != gettid()) {
    const SignalBlocker blocker;
    nap(kLongestExit);
  }
  flush_device_records();
  if (shared_region->header.exited.exchange(1) != 0) return;
  if (has_lost_collector() && recording() && shared_region->header.attached == 0)
    warn("the collector went away, so this program's last events are lost; restart coldtrace serve");
  await_report(time_left_of(kMaxExitDelay));
}

}  // namespace coldtrace::agent
