#include "agent/wrap/light_source.h"

#include "agent/driver.h"
#include "agent/opencl/source.h"
#include "agent/recorder/fast_clock.h"
#include "agent/recorder/region.h"
#include "agent/recorder/this_thread.h"
#include "agent/timing/launch_timer.h"

namespace coldtrace::agent {
namespace {

[[gnu::noinline]] bool enter(Api& api, const CallFrame& frame, uint64_t start = 0) {
  if (opencl::is_inside_call()) return false;
  const ThisThread thread;
  if (!thread) {
    if (api.call.arguments == Arguments::Unload) distrust_kernel_handles();
    ThisThread::count_lost_event();
    return false;
  }
  // CUPTI will not report the end of a call that was under way when it was handed over.
  if (const Api* open = thread->open_call();
      open != nullptr && !open->from_wrapper && current_level != ring::Level::Full)
    thread->abandon_open_calls();
  thread->enter(api, frame.in_registers.data(), start);
  return true;
}

Pointers describe_launch(ThreadRecorder& thread, const Api& api, const CallFrame& frame, int result) {
  if (result != kSuccess) return Pointers::Aligned;
  if (api.call.call_class == ring::CallClass::GraphLaunch)
    timing::note_stream(timing::explicit_stream(frame.in_registers[1], api.call));
  if (api.call.arguments < Arguments::Launch) return Pointers::Aligned;
  const AcceptedLaunch launch = frame.launch(api.call.arguments, current_context());
  const Pointers pointers = thread.describe_launch(api, launch);
  timing::note_launch(api.call, frame, launch);
  if (pointers == Pointers::OddAnew) timing::favour_misaligned(thread, launch.function);
  return pointers;
}

[[gnu::noinline]] void leave(Api& api, const CallFrame& frame, int result) {
  const ThisThread thread;
  if (!thread) return;
  describe_launch(*thread, api, frame, result);
  thread->leave(api, frame.words().data(), result, 0);
}

[[gnu::noinline]] int call_generally(Api& api, void* original, const CallFrame& frame) {
  const bool entered = enter(api, frame);
  const int result = frame.call(original);
  if (entered) leave(api, frame, result);
  return result;
}

[[gnu::noinline]] int call_wait(Api& api, void* original, const CallFrame& frame) {
  const uint64_t start = fast_clock.read();
  if (!enter(api, frame, start)) return frame.call(original);
  if (const ThisThread thread; thread) timing::before_wait(*thread);
  const int result = frame.call(original);
  const ThisThread thread;
  if (!thread) return result;
  const uint64_t end = std::max(fast_clock.read(), start);
  if (result == kSuccess) timing::after_wait(*thread, start, end);
  thread->leave(api, frame.words().data(), result, 0, end);
  return result;
}

[[gnu::noinline]] void record_slow_call(Api& api, const CallFrame& frame, int result, uint64_t start,
                                        uint64_t end) {
  if (opencl::is_inside_call()) return;
  const ThisThread thread;
  if (!thread) return ThisThread::count_lost_event();
  thread->enter(api, frame.in_registers.data(), start);
  thread->leave(api, frame.words().data(), result, 0, end);
}

bool enter_routinely(Api& api) {
  const SeasonedThread thread;
  return thread && thread->enter_routine_launch(api);
}

bool leave_routinely(const Api& api, const CallFrame& frame) {
  const SeasonedThread thread;
  if (!thread) return false;
  const AcceptedLaunch launch = frame.launch(api.call.arguments, current_context());
  if (!thread->leave_routine_launch(api, launch, 0)) return false;
  timing::note_launch(api.call, frame, launch);
  return true;
}

[[gnu::noinline, gnu::flatten, gnu::hot]] int launch_untimed(Api& api, void* original,
                                                             const CallFrame& frame) {
  if (api.call.arguments < Arguments::Launch || !enter_routinely(api)) [[unlikely]]
    return call_generally(api, original, frame);
  const int result = frame.call(original);
  if (result != kSuccess || !leave_routinely(api, frame)) [[unlikely]]
    leave(api, frame, result);
  return result;
}

[[gnu::noinline]] int launch_candidate(Api& api, void* original, const CallFrame& frame) {
  timing::LaunchTimer timer(api.call, frame);
  if (!timer) return launch_untimed(api, original, frame);
  const uint64_t start = fast_clock.read();
  const bool entered = enter(api, frame, start);
  const int result = frame.call(original);
  const uint64_t end = std::max(timer.stop(), start);
  const ThisThread thread;
  if (!thread || !entered) return result;
  const Pointers pointers = describe_launch(*thread, api, frame, result);
  thread->mark_as_timed();
  timer.finish(*thread, start, pointers != Pointers::Aligned);
  thread->leave(api, frame.words().data(), result, 0, end);
  return result;
}

}  // namespace

__attribute__((hot)) int call_recorded(Api& api, void* original, const CallFrame& frame) {
  if (api.call.arguments >= Arguments::Launch || api.call.call_class == ring::CallClass::GraphLaunch)
      [[likely]] {
    if (timing::is_candidate()) [[unlikely]]
      return launch_candidate(api, original, frame);
    return launch_untimed(api, original, frame);
  }
  return api.call.call_class == ring::CallClass::Sync ? call_wait(api, original, frame)
                                                      : call_generally(api, original, frame);
}

int call_recorded_if_slow(Api& api, void* original, const CallFrame& frame) {
  const uint64_t start = fast_clock.read();
  const int result = frame.call(original);
  const uint64_t end = fast_clock.read();
  if (end > start + kSlowCall) [[unlikely]]
    record_slow_call(api, frame, result, start, end);
  if (!api.used.load(std::memory_order_relaxed)) api.used = true;
  return result;
}

}  // namespace coldtrace::agent
