#include "agent/housekeeper.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "agent/clock.h"
#include "agent/cupti/source.h"
#include "agent/gap_sampler.h"
#include "agent/manners.h"
#include "agent/recorder/fast_clock.h"
#include "agent/recorder/region.h"

namespace coldtrace::agent {
namespace {

constexpr uint64_t kFlushInterval = 100 * kMillisecond;

enum Phase : uint32_t { kStarting, kRunning, kExitRequested, kFlushed };
std::atomic<uint32_t> phase{kStarting};

void announce(Phase next) {
  phase = next;
  raw_syscall(SYS_futex, as_argument(&phase), FUTEX_WAKE_PRIVATE, INT32_MAX);
}

// True if the phase moved on within `patience`.
bool wait_out(Phase current, uint64_t patience) {
  const uint64_t deadline = now() + patience;
  for (uint64_t time = now(); phase == current && time < deadline; time = now()) {
    const uint64_t left = deadline - time;
    const timespec timeout{static_cast<time_t>(left / kSecond), static_cast<long>(left % kSecond)};
    raw_syscall(SYS_futex, as_argument(&phase), FUTEX_WAIT_PRIVATE, current, as_argument(&timeout));
  }
  return phase != current;
}

void hold_lifeline() {
  static_assert(sizeof(pthread_mutex_t) <= sizeof(ring::Header::lifeline));
  auto* lifeline = reinterpret_cast<pthread_mutex_t*>(shared_region->header.lifeline.data());
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  if (pthread_mutex_init(lifeline, &attributes) == 0) pthread_mutex_lock(lifeline);
}

void* keep_house(void* /*unused*/) {
  pthread_setname_np(pthread_self(), "coldtrace");
  step_aside();
  hold_lifeline();
  announce(kRunning);
  prefault_region();
  sample_gaps();
  for (fast_clock.calibrate(); !wait_out(kRunning, kFlushInterval); fast_clock.calibrate()) {
    sample_gaps();
    cupti::flush(cupti::Flush::Finished);
  }
  cupti::flush(cupti::Flush::Everything);
  announce(kFlushed);
  // Ending would drop the lifeline while exit handlers may still make calls.
  for (;;) nap(3600 * kSecond);
}

}  // namespace

bool start_housekeeper() {
  fast_clock.enable_if_trusted();
  pthread_t thread{};
  if (const int error = pthread_create(&thread, nullptr, keep_house, nullptr); error != 0) {
    errno = error;
    return false;
  }
  pthread_detach(thread);
  wait_out(kStarting, kSecond);
  return true;
}

bool flush_for_exit(uint64_t patience) {
  if (phase != kRunning) return true;
  announce(kExitRequested);
  return wait_out(kExitRequested, patience);
}

}  // namespace coldtrace::agent
