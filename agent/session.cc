#include "agent/session.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string_view>

#include "agent/clock.h"
#include "agent/cupti/source.h"
#include "agent/driver.h"
#include "agent/housekeeper.h"
#include "agent/link/collector_link.h"
#include "agent/python/collections.h"
#include "agent/recorder/argument_scan.h"
#include "agent/recorder/definitions.h"
#include "agent/recorder/region.h"
#include "agent/recorder/stacks.h"
#include "agent/recorder/this_thread.h"
#include "agent/surroundings.h"
#include "agent/wrap/loader.h"

namespace coldtrace::agent {
namespace {

using ring::Level;

constexpr uint64_t kFlushPatience = 2 * kSecond;
constexpr uint64_t kLongestExit = 15 * kSecond;
constexpr uint64_t kStartPatience = 2 * kSecond;

enum class Stage { Dormant, Starting, Settled };
std::atomic<Stage> stage{Stage::Dormant};
std::atomic<pid_t> traced_pid{0};

Level requested_level() {
  const char* setting = getenv("COLDTRACE_LEVEL");
  const std::string_view name = setting != nullptr ? setting : "";
  if (name == "off") return Level::Off;
  if (name == "light") return Level::Light;
  if (!name.empty() && name != "full") {
    warn("COLDTRACE_LEVEL=%s is not a level, so using full; set it to full, light or off", setting);
  }
  return Level::Full;
}

// A child cannot use its parent's CUDA state, and CUPTI hangs if it tries.
void on_fork_in_child() {
  current_level = Level::Off;
  stage = Stage::Settled;
}

void flush_device_records() {
  if (traced_pid != getpid() || flush_for_exit(kFlushPatience)) return;
  define_unavailable("last-device-times", "the GPU was still busy at exit; synchronise before exiting");
}

bool open_region() {
  const int memory = prepare_threads() ? create_region() : -1;
  if (memory < 0 || !start_housekeeper()) {
    warn("not tracing: no shared memory or thread to be had (%s); raise the limits shown by ulimit -a",
         strerror(errno));
    if (memory >= 0) close(memory);
    return false;
  }
  describe_surroundings();
  const bool connected = connect_collector(memory);
  close(memory);
  return connected;
}

void record_driver_start(DriverStart driver_start) {
  static Api init{{"cuInit", ring::CallClass::Init}, true};
  if (const ThisThread thread; thread && driver_start.end != 0) {
    thread->enter(init, nullptr, driver_start.start);
    thread->leave(init, nullptr, kSuccess, 0, driver_start.end);
  } else {
    define_unavailable("driver-start", "cuInit is only seen under LD_PRELOAD or coldtrace record");
  }
}

void begin(DriverStart driver_start) {
  const uint64_t began = driver_start.end != 0 ? driver_start.end : now();
  const Level level = requested_level();
  if (level == Level::Off) return;
  pthread_atfork(nullptr, nullptr, on_fork_in_child);
  if (!open_region()) return;
  traced_pid = getpid();
  prepare_stacks();
  prepare_argument_scan();
  find_driver_queries();
  set_level(Level::Light);
  record_driver_start(driver_start);
  python::watch_collections();
  if (driver_start.end != 0) describe_devices();

  if (level == Level::Light) {
    define_unavailable(cupti::kSourceName, "the level is light; set COLDTRACE_LEVEL=full");
  } else {
    cupti::start();
  }
  if (driver_start.end == 0 && current_level != Level::Full) {
    define_unavailable("calls", "level light needs LD_PRELOAD or coldtrace record");
  }
  // Handlers run last in, first out, so this one runs while the driver and CUPTI are still whole.
  atexit(flush_device_records);
  if (const ThisThread thread; thread) thread->record_own_cost(began);
}

}  // namespace

void start_session(DriverStart driver_start) {
  const KeepErrno keep;
  Stage expected = Stage::Dormant;
  if (stage.compare_exchange_strong(expected, Stage::Starting)) {
    const Undisturbed undisturbed;
    begin(driver_start);
    dlerror();  // Our failed look-ups are not the program's.
    stage = Stage::Settled;
    return;
  }
  const uint64_t deadline = now() + kStartPatience;
  while (stage == Stage::Starting && now() < deadline) nap(200 * kMicrosecond);
}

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
  if (pid_t first = 0; !first_to_exit.compare_exchange_strong(first, gettid()) && first != gettid()) {
    const Undisturbed undisturbed;
    nap(kLongestExit);
  }
  flush_device_records();
  if (shared_region->header.exited.exchange(1) == 0) await_report();
}

}  // namespace coldtrace::agent
