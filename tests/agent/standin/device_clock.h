// With STANDIN_TIMED, kernels take time: one microsecond for each block, one after another. Events tell that
// time, and any use of one that a real driver would punish ends the process.
#pragma once

#include <cuda.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

class DeviceClock {
 public:
  static bool is_on() { return getenv("STANDIN_TIMED") != nullptr; }

  uint64_t context_id() const { return context_id_; }
  void end_context() {
    const std::lock_guard lock(mutex_);
    ++context_id_;
    events_.clear();
  }

  // A kernel's time can depend on its data, for which the value of the latest memset stands.
  void add_to_each_block(unsigned microseconds) { block_us_ = 1 + microseconds; }
  void run(unsigned blocks) {
    const std::lock_guard lock(mutex_);
    ends_at_ = std::max(ends_at_, Clock::now()) + std::chrono::microseconds(blocks * block_us_);
  }
  void wait() {
    for (const Clock::time_point end = ends_at(); Clock::now() < end;) continue;
  }

  void create(CUevent event) {
    const std::lock_guard lock(mutex_);
    events_[event] = {};
  }
  void record(CUevent event, bool is_capturing) {
    const std::lock_guard lock(mutex_);
    forbid(is_capturing, "an event was recorded during a capture");
    time_of(event) = std::max(ends_at_, Clock::now());
  }
  CUresult time_between(float* milliseconds, CUevent before, CUevent after, CUstreamCaptureMode mode) {
    const std::lock_guard lock(mutex_);
    forbid(mode != CU_STREAM_CAPTURE_MODE_RELAXED, "an event was queried in a strict capture mode");
    *milliseconds = std::chrono::duration<float, std::milli>(time_of(after) - time_of(before)).count();
    return time_of(after) <= Clock::now() ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
  }

 private:
  using Clock = std::chrono::steady_clock;

  static void forbid(bool has_happened, const char* what) {
    if (!has_happened) return;
    fprintf(stderr, "stand-in driver: %s\n", what);
    abort();
  }
  Clock::time_point& time_of(CUevent event) {
    forbid(!events_.contains(event), "an event was used after its context had ended");
    return events_[event];
  }
  Clock::time_point ends_at() {
    const std::lock_guard lock(mutex_);
    return ends_at_;
  }

  std::mutex mutex_;
  std::atomic<uint64_t> context_id_{1};
  std::atomic<uint64_t> block_us_{1};
  std::map<CUevent, Clock::time_point> events_;
  Clock::time_point ends_at_;
};
